// With U the rows in the eigenbasis, scaled to orthonormal columns, a row's residual when it is
// left out is its ordinary residual over 1 - leverage. Both are written as a part that lies outside
// U plus a sum of terms in ridge / (g + ridge), so neither cancels as the fit nears interpolation.
#include "validation/leave_one_out.hpp"

#include <algorithm>

#include "support/products.hpp"

namespace randnet {
namespace {

Matrix along_directions(const Context& context, const Matrix& columns, const Estimate& estimate) {
  return estimate.directions.size() > 0 ? multiply(context, columns, estimate.directions) : columns;
}

}  // namespace

LeaveOneOut::LeaveOneOut(const Context& context, PathSolver& whole, const FeatureRows& rows,
                         Vector importance_weights, const FeatureReader& read_features)
    : whole_(whole),
      weights_(rows.weights),
      importance_weights_(std::move(importance_weights)),
      rows_(
          context, whole, rows.keys, weights_, importance_weights_,
          read_features ? read_features : [&](const std::vector<Index>& chosen) -> RowMatrix {
            return rows.features(chosen, Eigen::placeholders::all);
          }) {
  const System& system = whole.system();
  targets_ = rows.targets.rowwise() + (system.moments().target_mean - system.target_origin());
  group_targets_.setZero(rows_.groups(), targets_.cols());
  for (Index i = 0; i < rows.size(); ++i) {
    group_targets_.row(rows_.group_of[i]) += weights_[i] * targets_.row(i);
  }
  group_targets_.array().colwise() /= rows_.weights.array();
  for (Index i = 0; i < rows.size(); ++i) {
    error_within_groups_ += weights_[i] *
                            (importance_weights_.size() > 0 ? importance_weights_[i] : 1) *
                            (targets_.row(i) - group_targets_.row(rows_.group_of[i])).squaredNorm();
  }

  projected_targets_ = rows_.values.cwiseSqrt().cwiseInverse().asDiagonal() *
                       whole.spectrum().cross.topRows(rows_.values.size());
  outside_residual_ = group_targets_ - multiply(context, rows_.basis, projected_targets_);
  for (Index i = 0; i < rows_.groups(); ++i) {
    if (rows_.outside_leverage[i] == 0) outside_residual_.row(i).setZero();
  }
}

LeaveOneOut::Filters LeaveOneOut::filters_of(const Context& context,
                                             std::span<const Estimate> estimates) const {
  const Index outputs = targets_.cols();
  const Index distinct = whole_.options().penalty == Penalty::nuclear ? outputs : 1;
  Filters filters{estimates, Matrix(rows_.values.size(), std::ssize(estimates) * distinct),
                  Matrix(rows_.values.size(), std::ssize(estimates) * outputs)};
  for (Index k = 0; k < std::ssize(estimates); ++k) {
    auto damping = filters.damping.middleCols(k * distinct, distinct);
    for (Index j = 0; j < distinct; ++j) damping.col(j) = rows_.damping(estimates[k].ridges[j]);
    filters.unfitted.middleCols(k * outputs, outputs) =
        along_directions(context, projected_targets_, estimates[k])
            .cwiseProduct(damping.replicate(1, outputs / distinct));
  }
  return filters;
}

std::vector<Matrix> LeaveOneOut::residuals(const Context& context, const Filters& filters,
                                           Index first, Index count) const {
  const Index outputs = targets_.cols();
  const Index distinct = filters.damping.cols() / std::ssize(filters.estimates);
  const Matrix inside = multiply(context, rows_.basis.middleRows(first, count), filters.unfitted);
  const Matrix complement = rows_.leverage_complement(context, filters.damping, first, count);
  std::vector<Matrix> result;
  for (Index k = 0; k < std::ssize(filters.estimates); ++k) {
    Matrix found = along_directions(context, outside_residual_.middleRows(first, count),
                                    filters.estimates[k]) +
                   inside.middleCols(k * outputs, outputs);
    for (Index j = 0; j < outputs; ++j) {
      found.col(j).array() /= complement.col(k * distinct + j % distinct).array();
    }
    result.push_back(std::move(found));
  }
  return result;
}

Matrix LeaveOneOut::residual(const Context& context, const Estimate& estimate, Index first,
                             Index count) const {
  Matrix rotated = residuals(context, filters_of(context, {&estimate, 1}), first, count).front();
  if (estimate.directions.size() == 0) return rotated;
  return multiply(context, rotated, estimate.directions.transpose());
}

Vector LeaveOneOut::features(Index group) const {
  return rows_.basis.row(group).transpose().cwiseProduct(rows_.values.cwiseSqrt());
}

std::vector<PathPoint> LeaveOneOut::evaluate(const Context& context, std::span<const double> alphas,
                                             std::optional<Index> /*rank*/) {
  const auto together = static_cast<std::size_t>(std::max(Index{1}, 128 / targets_.cols()));
  const double cells = rows_.error_weights.sum() * static_cast<double>(targets_.cols());
  std::vector<PathPoint> points;
  for (std::size_t first = 0; first < alphas.size(); first += together) {
    std::vector<Estimate> estimates;
    for (const double alpha : alphas.subspan(first, std::min(together, alphas.size() - first))) {
      estimates.push_back(path_estimate(context, whole_, alpha));
      points.push_back(describe(context, whole_, alpha, estimates.back(), 0));
    }
    const Filters filters = filters_of(context, estimates);
    constexpr Index kGroupsAtOnce = 128;  // so that their rows of U stay in cache for both products
    Matrix of_blocks(estimates.size(), ceil_div(rows_.groups(), kGroupsAtOnce));
    context.parallel_for(of_blocks.cols(), [&](Index block, int) {
      const Index top = block * kGroupsAtOnce,
                  count = std::min(kGroupsAtOnce, rows_.groups() - top);
      for (Index k = 0; const Matrix& found : residuals(context, filters, top, count)) {
        of_blocks(k++, block) =
            found.rowwise().squaredNorm().dot(rows_.error_weights.segment(top, count));
      }
    });
    const Vector between = of_blocks.rowwise().sum();
    for (Index k = 0; k < between.size(); ++k) {
      points[first + k].error = (error_within_groups_ + between[k]) / cells;
    }
  }
  return points;
}

HeldOut LeaveOneOut::predict(const Context& context, const Strength& strength) {
  const System& system = whole_.system();
  const Estimate estimate = whole_.estimate(context, strength.alpha, 1e-6, Effort::polished);
  Matrix scores = group_targets_ - residual(context, estimate, 0, rows_.groups());
  scores += rows_.own_shares(system).asDiagonal() * group_targets_;
  const RowVector origin = system.target_origin();
  HeldOut held{scores(rows_.group_of, Eigen::placeholders::all).rowwise() + origin,
               targets_.rowwise() + origin, weights_, rows_.groups()};
  held.reweight(importance_weights_);
  return held;
}

std::unique_ptr<Validator> leave_one_out(const Context& context, PathSolver& whole,
                                         const ValidationSet& set) {
  const Dataset& data = set.data;
  const Moments& moments = whole.system().moments();
  require(whole.options().penalty != Penalty::rank &&
              (whole.options().penalty != Penalty::nuclear || moments.outputs() <= 32),
          "Leave-one-out needs ridge, or the nuclear norm with few outputs.");
  if (moments.rows) return std::make_unique<LeaveOneOut>(context, whole, *moments.rows);
  const FeatureRows rows{{},
                         data.read_targets().rowwise() - moments.target_mean,
                         data.read_weights(),
                         row_keys(context, data)};
  return std::make_unique<LeaveOneOut>(context, whole, rows, set.plan.importance_weights,
                                       feature_reader(context, moments, set.features, data));
}

}  // namespace randnet
