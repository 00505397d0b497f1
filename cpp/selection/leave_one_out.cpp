// With U the rows in the eigenbasis, scaled to orthonormal columns, a row's residual when it is
// left out is its ordinary residual over 1 - leverage. Both are written as a part that lies outside
// U plus a sum of terms in ridge / (g + ridge), so neither cancels as the fit nears interpolation.
#include "selection/leave_one_out.hpp"

#include <algorithm>
#include <unordered_map>

#include "support/products.hpp"

namespace randnet {
namespace {

// Keeps the temporaries small beside U.
constexpr Index kGroupsAtOnce = 256;

}  // namespace

// Returns one row of each group.
std::vector<Index> LeaveOneOut::group_rows(const FeatureRows& rows) {
  std::unordered_map<std::uint64_t, Index> groups;
  std::vector<Index> firsts;
  for (Index i = 0; i < rows.size(); ++i) {
    const auto [entry, is_new] = groups.try_emplace(rows.keys[i], std::ssize(firsts));
    if (is_new) firsts.push_back(i);
    group_of_.push_back(entry->second);
  }
  group_weights_.setZero(std::ssize(firsts));
  group_targets_.setZero(std::ssize(firsts), targets_.cols());
  for (Index i = 0; i < rows.size(); ++i) {
    group_weights_[group_of_[i]] += weights_[i];
    group_targets_.row(group_of_[i]) += weights_[i] * targets_.row(i);
  }
  group_targets_.array().colwise() /= group_weights_.array();
  group_influence_.setZero(std::ssize(firsts));
  for (Index i = 0; i < rows.size(); ++i) {
    const double influence = weights_[i] * (emphasis_.size() > 0 ? emphasis_[i] : 1);
    group_influence_[group_of_[i]] += influence;
    spread_within_ +=
        influence * (targets_.row(i) - group_targets_.row(group_of_[i])).squaredNorm();
  }
  return firsts;
}

LeaveOneOut::LeaveOneOut(const Context& context, Solver& whole, const FeatureRows& rows,
                         Vector emphasis, const FeatureReader& read_features)
    : whole_(whole), weights_(rows.weights), emphasis_(std::move(emphasis)) {
  const Problem& problem = whole.problem();
  const Moments& moments = problem.moments();
  const Spectrum& spectrum = whole.diagonalise(context);
  targets_ = rows.targets.rowwise() + (moments.target_mean - problem.target_origin());
  const std::vector<Index> firsts = group_rows(rows);

  const Index size = spectrum.resolved();
  values_ = spectrum.values.head(size);
  const Vector inverse_roots = values_.cwiseSqrt().cwiseInverse();
  const auto vectors = spectrum.vectors.leftCols(size);
  const auto all = Eigen::placeholders::all;
  if (spectrum.of_rows) {
    basis_ =
        Vector(weights_(firsts)).cwiseSqrt().cwiseInverse().asDiagonal() * vectors(firsts, all);
  } else {
    basis_ = large_matrix(std::ssize(firsts), size);
    for (Index first = 0; first < basis_.rows(); first += kGroupsAtOnce) {
      const Index count = std::min(kGroupsAtOnce, basis_.rows() - first);
      const std::vector chosen(firsts.begin() + first, firsts.begin() + first + count);
      RowMatrix features = read_features ? read_features(chosen) : rows.features(chosen, all);
      features.rowwise() += moments.feature_mean - problem.feature_origin();
      basis_.middleRows(first, count) =
          multiply(context, features, vectors) * inverse_roots.asDiagonal();
    }
  }

  projected_targets_ = inverse_roots.asDiagonal() * spectrum.cross.topRows(size);
  outside_residual_ = group_targets_ - multiply(context, basis_, projected_targets_);
  outside_leverage_ = 1 - leverages(context, Matrix::Ones(size, 1), 0, groups()).array();
  if (problem.has_intercept()) outside_leverage_ -= group_weights_ / moments.weight;
  for (Index i = 0; i < outside_leverage_.size(); ++i) {
    if (std::abs(outside_leverage_[i]) > 1e-9) continue;
    outside_leverage_[i] = 0;  // least squares fits this row exactly
    outside_residual_.row(i).setZero();
  }
}

Matrix LeaveOneOut::leverages(const Context& context, const Matrix& damping, Index first,
                              Index count) const {
  constexpr Index kRows = 128;
  Matrix result(count, damping.cols());
  context.parallel_for(ceil_div(count, kRows), [&](Index block, int) {
    const Index rows = std::min(kRows, count - block * kRows);
    const RowMatrix squares = basis_.middleRows(first + block * kRows, rows).cwiseAbs2();
    result.middleRows(block * kRows, rows) = multiply(context, squares, damping);
  });
  return group_weights_.segment(first, count).asDiagonal() * result;
}

std::vector<Matrix> LeaveOneOut::residuals(const Context& context,
                                           std::span<const Estimate> estimates, Index first,
                                           Index count) const {
  // All estimates side by side, so that U is read once.
  const Index outputs = targets_.cols();
  const Index distinct = whole_.options().penalty == Penalty::nuclear ? outputs : 1;
  Matrix damping(values_.size(), std::ssize(estimates) * distinct);
  Matrix unfitted(values_.size(), std::ssize(estimates) * outputs);
  const double least = values_.size() > 0 ? 1e-14 * values_.minCoeff() : 1;
  const auto turned = [&](const Matrix& columns, const Estimate& estimate) {
    return estimate.directions.size() > 0 ? multiply(context, columns, estimate.directions)
                                          : columns;
  };
  for (Index k = 0; k < std::ssize(estimates); ++k) {
    for (Index j = 0; j < distinct; ++j) {
      const double ridge = std::max(estimates[k].ridges[j], least);
      damping.col(k * distinct + j) = (values_.array() / ridge + 1).inverse();
    }
    unfitted.middleCols(k * outputs, outputs) =
        turned(projected_targets_, estimates[k])
            .cwiseProduct(
                damping.middleCols(k * distinct, distinct).replicate(1, outputs / distinct));
  }
  const Matrix inside = multiply(context, basis_.middleRows(first, count), unfitted);
  const Matrix freedom = (leverages(context, damping, first, count).colwise() +
                          outside_leverage_.segment(first, count))
                             .cwiseMax(1e-30);
  std::vector<Matrix> result;
  for (Index k = 0; k < std::ssize(estimates); ++k) {
    const Matrix ordinary = turned(outside_residual_.middleRows(first, count), estimates[k]) +
                            inside.middleCols(k * outputs, outputs);
    result.emplace_back(ordinary.cwiseQuotient(
        freedom.middleCols(k * distinct, distinct).replicate(1, outputs / distinct)));
  }
  return result;
}

Matrix LeaveOneOut::residual(const Context& context, const Estimate& estimate, Index first,
                             Index count) const {
  Matrix turned = residuals(context, {&estimate, 1}, first, count).front();
  if (estimate.directions.size() == 0) return turned;
  return multiply(context, turned, estimate.directions.transpose());
}

Vector LeaveOneOut::features(Index group) const {
  return basis_.row(group).transpose().cwiseProduct(values_.cwiseSqrt());
}

std::vector<PathPoint> LeaveOneOut::evaluate(const Context& context, std::span<const double> alphas,
                                             std::optional<Index> /*rank*/) {
  const auto together = static_cast<std::size_t>(std::max(Index{1}, 128 / targets_.cols()));
  const double cells = group_influence_.sum() * static_cast<double>(targets_.cols());
  std::vector<PathPoint> points;
  for (std::size_t first = 0; first < alphas.size(); first += together) {
    std::vector<Estimate> estimates;
    for (const double alpha : alphas.subspan(first, std::min(together, alphas.size() - first))) {
      estimates.push_back(path_estimate(context, whole_, alpha));
      points.push_back(describe(context, whole_, alpha, estimates.back(), 0));
    }
    Vector between = Vector::Zero(std::ssize(estimates));
    for (Index top = 0; top < groups(); top += 4 * kGroupsAtOnce) {
      const Index count = std::min(4 * kGroupsAtOnce, groups() - top);
      const std::vector<Matrix> found = residuals(context, estimates, top, count);
      for (Index k = 0; k < between.size(); ++k) {
        between[k] += found[k].rowwise().squaredNorm().dot(group_influence_.segment(top, count));
      }
    }
    for (Index k = 0; k < between.size(); ++k) {
      points[first + k].error = (spread_within_ + between[k]) / cells;
    }
  }
  return points;
}

HeldOut LeaveOneOut::predict(const Context& context, double alpha, Index /*rank*/) {
  const Problem& problem = whole_.problem();
  const Estimate estimate = whole_.estimate(context, alpha, 1e-6, Effort::polished);
  Matrix scores = group_targets_ - residual(context, estimate, 0, groups());
  if (problem.has_intercept()) {  // puts the group back into the mean target
    const Eigen::ArrayXd others = problem.moments().weight - group_weights_.array();
    const Vector shares = group_weights_.array() / others.max(1e-12 * group_weights_.array());
    scores += shares.asDiagonal() * group_targets_;
  }
  const RowVector origin = problem.target_origin();
  HeldOut held{scores(group_of_, Eigen::placeholders::all).rowwise() + origin,
               targets_.rowwise() + origin, weights_, group_weights_.size()};
  held.emphasise(emphasis_);
  return held;
}

std::unique_ptr<Validator> leave_one_out(const Context& context, Solver& whole,
                                         const Features& features, const Dataset& data,
                                         const Vector& emphasis) {
  const Moments& moments = whole.problem().moments();
  require(whole.options().penalty != Penalty::rank &&
              (whole.options().penalty != Penalty::nuclear || moments.outputs() <= 32),
          "Leave-one-out needs ridge, or the nuclear norm with few outputs.");
  if (moments.rows) return std::make_unique<LeaveOneOut>(context, whole, *moments.rows);
  const FeatureRows rows{{},
                         data.read_targets().rowwise() - moments.target_mean,
                         data.read_weights(),
                         row_keys(context, data)};
  const auto read_features = [&](const std::vector<Index>& chosen) -> RowMatrix {
    return features_for_moments(context, features, data.inputs.select(chosen)).rowwise() -
           moments.feature_mean;
  };
  return std::make_unique<LeaveOneOut>(context, whole, rows, emphasis, read_features);
}

}  // namespace randnet
