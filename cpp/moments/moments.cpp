#include "moments/moments.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <unordered_map>

#include "data/column_statistics.hpp"
#include "data/sample_index.hpp"
#include "support/products.hpp"

namespace randnet {
namespace {

// A total weight that shrinks below this share of itself is rounding, and the rows are all gone.
constexpr double kVanishedWeight = 1e-12;

// The moments of `rows`, which are stored relative to the means of `origin`.
Moments recentre(FeatureRows rows, const Moments& origin) {
  Moments result = hold_rows(std::move(rows));
  result.feature_mean += origin.feature_mean;
  result.target_mean += origin.target_mean;
  result.rounding = origin.rounding * result.weight / origin.weight;
  return result;
}

Moments join_rows(const Moments& a, const Moments& b) {
  const FeatureRows& top = *a.rows;
  const FeatureRows& bottom = *b.rows;
  const Index size = top.size() + bottom.size();
  FeatureRows rows{RowMatrix(size, a.width()), RowMatrix(size, a.outputs()), Vector(size),
                   top.keys};
  const RowVector feature_shift = b.feature_mean - a.feature_mean;
  const RowVector target_shift = b.target_mean - a.target_mean;
  rows.features << top.features, bottom.features.rowwise() + feature_shift;
  rows.targets << top.targets, bottom.targets.rowwise() + target_shift;
  rows.weights << top.weights, bottom.weights;
  rows.keys.insert(rows.keys.end(), bottom.keys.begin(), bottom.keys.end());
  Moments joined = recentre(std::move(rows), a);
  joined.rounding = a.rounding + b.rounding;
  return joined;
}

Moments remove_rows(const Moments& total, const Moments& part) {
  const FeatureRows& rows = *total.rows;
  std::unordered_multimap<std::uint64_t, Index> with_key;
  for (Index i = 0; i < rows.size(); ++i) with_key.emplace(rows.keys[i], i);
  Vector left = rows.weights;
  const RowVector shift = part.target_mean - total.target_mean;
  // Rows with one key differ at most in their class, which moves a target by 1.
  const double alike = 1e-6 * (1 + total.target_mean.norm() + rows.targets.norm() * 1e-3);
  for (Index k = 0; k < part.rows->size(); ++k) {
    double wanted = part.rows->weights[k];
    const auto [first, last] = with_key.equal_range(part.rows->keys[k]);
    for (auto match = first; match != last; ++match) {
      const Index i = match->second;
      if ((rows.targets.row(i) - part.rows->targets.row(k) - shift).norm() > alike) continue;
      const double taken = std::min(left[i], wanted);
      left[i] -= taken;
      wanted -= taken;
    }
    require(wanted <= 1e-9 * part.rows->weights[k], kNotLearned);
  }
  std::vector<Index> kept;
  std::vector<std::uint64_t> keys;
  for (Index i = 0; i < rows.size(); ++i) {
    if (left[i] <= kVanishedWeight * rows.weights[i]) continue;
    kept.push_back(i);
    keys.push_back(rows.keys[i]);
  }
  FeatureRows rest{large_matrix(std::ssize(kept), total.width()),
                   rows.targets(kept, Eigen::placeholders::all), left(kept), std::move(keys)};
  for (Index k = 0; k < rest.size(); ++k) rest.features.row(k) = rows.features.row(kept[k]);
  return kept.empty() ? hold_rows(std::move(rest)) : recentre(std::move(rest), total);
}

// Chan's update. With sign -1 it is its own inverse: rows of negative weight cancel their copies.
// `of_b` is the G of `b`, if the result may take over its memory, and else empty.
Moments combine_sums(const Context& context, const Moments& a, const Moments& b, double sign,
                     Symmetric of_b = {}) {
  if (a.rows) return combine_sums(context, as_sums(context, a), b, sign, std::move(of_b));
  if (b.rows) {
    Moments summed = as_sums(context, b);
    return combine_sums(context, a, summed, sign, std::exchange(summed.gram, {}));
  }
  Moments sum;
  sum.weight = a.weight + sign * b.weight;
  const double share = sign * b.weight / sum.weight;
  const double between = a.weight * share;
  const RowVector feature_shift = b.feature_mean - a.feature_mean;
  const RowVector target_shift = b.target_mean - a.target_mean;
  sum.feature_mean = a.feature_mean + share * feature_shift;
  sum.target_mean = a.target_mean + share * target_shift;
  sum.target_squares =
      a.target_squares + sign * b.target_squares + between * target_shift.cwiseAbs2();
  sum.cross = a.cross + sign * b.cross +
              RowVector(between * feature_shift).transpose().lazyProduct(target_shift);
  const Symmetric& added = of_b.size() > 0 ? sum.gram : b.gram;
  sum.gram = of_b.size() > 0 ? std::move(of_b) : Symmetric(b.gram.size());
  const Vector scaled = std::sqrt(std::abs(between)) * feature_shift;  // keeps G symmetric
  sum.gram.for_each_tile(context, [&](Index i, Index j) {
    auto tile = sum.gram.tile(i, j);
    for (Index k = 0; k < tile.cols(); ++k) {
      const auto correction = sum.gram.part(scaled, i) * scaled[j * kTileSide + k];
      tile.col(k) = a.gram.tile(i, j).col(k) + sign * (added.tile(i, j).col(k) + correction);
    }
  });
  sum.rounding = sign > 0 ? a.rounding + b.rounding : a.rounding * sum.weight / a.weight;
  const double cancelled = sign > 0 ? 0 : 2 * kEpsilon * a.gram.diagonal().sum();
  sum.residue = std::hypot(a.residue, b.residue, cancelled);
  return sum;
}

void require_same_shape(const Moments& a, const Moments& b) {
  require(a.width() == b.width() && a.outputs() == b.outputs(),
          "The moments differ in their number of features or outputs.");
}

}  // namespace

RowVector Moments::feature_squares() const {
  return rows ? column_squares(rows->features, rows->weights) : RowVector(gram.diagonal());
}

void Moments::validate() const {
  const auto shaped = [](const auto& matrix, Index height, Index length) {
    return matrix.rows() == height && matrix.cols() == length && matrix.allFinite();
  };
  const bool means = width() > 0 && outputs() > 0 && feature_mean.allFinite() &&
                     target_mean.allFinite() && shaped(target_squares, 1, outputs()) &&
                     std::isfinite(weight + disturbance()) && weight >= 0 && rounding >= 0 &&
                     residue >= 0;
  const Index size = rows ? rows->size() : 0;
  const bool body =
      rows ? shaped(rows->features, size, width()) && shaped(rows->targets, size, outputs()) &&
                 shaped(rows->weights, size, 1) && std::ssize(rows->keys) == size &&
                 (rows->weights.array() > 0).all() && (size > 0) == (weight > 0)
           : gram.size() == width() && gram.is_finite() && shaped(cross, width(), outputs());
  require(means && body, "The moments have inconsistent sizes or values that are not finite.");
}

Moments zero_sums(Index width, Index outputs) {
  Moments zero;
  zero.feature_mean.setZero(width);
  zero.target_mean.setZero(outputs);
  zero.target_squares.setZero(outputs);
  zero.cross = large_matrix<Matrix>(width, outputs);
  zero.cross.setZero();
  return zero;
}

Moments hold_rows(FeatureRows rows) {
  Moments result;
  result.weight = rows.weights.sum();
  result.feature_mean.setZero(rows.features.cols());
  result.target_mean.setZero(rows.targets.cols());
  if (rows.size() > 0) {
    result.feature_mean = centre<double>(rows.features, rows.weights);
    result.target_mean = centre<double>(rows.targets, rows.weights);
  }
  result.target_squares = column_squares(rows.targets, rows.weights);
  result.rows = std::move(rows);
  return result;
}

Moments no_moments(Index width, Index outputs) {
  return hold_rows({RowMatrix(0, width), RowMatrix(0, outputs), {}, {}});
}

Moments as_sums(const Context& context, const Moments& moments) {
  if (!moments.rows) return moments;
  const Vector roots = moments.rows->weights.cwiseSqrt();
  const RowMatrix features = roots.asDiagonal() * moments.rows->features;
  const RowMatrix targets = roots.asDiagonal() * moments.rows->targets;
  Symmetric gram = Symmetric::zero(context, moments.width());
  gram.add_gram<double>(context, features);
  gram.mirror();
  return {moments.weight,
          moments.feature_mean,
          moments.target_mean,
          moments.target_squares,
          std::nullopt,
          std::move(gram),
          multiply(context, features.transpose(), targets),
          moments.rounding};
}

Moments add(const Context& context, const Moments& a, const Moments& b) {
  require_same_shape(a, b);
  if (a.weight == 0 || b.weight == 0) return a.weight == 0 ? b : a;
  if (a.rows && b.rows && a.rows->size() + b.rows->size() < a.width()) return join_rows(a, b);
  return combine_sums(context, a, b, 1);
}

Moments add(const Context& context, const Moments& a, Precision of_a, const Moments& b,
            Precision of_b) {
  Moments sum = add(context, a, b);
  const auto& [fine, coarse] = of_a < of_b ? std::tie(a, b) : std::tie(b, a);
  if (of_a != of_b && coarse.weight > 0) {
    const double rounding = coarse.rounding * fine.weight / coarse.weight;
    sum.rounding = std::max(fine.rounding, rounding) + coarse.rounding;
  }
  return sum;
}

Moments subtract(const Context& context, const Moments& total, Moments part) {
  require_same_shape(total, part);
  if (part.weight == 0) return total;
  if (total.rows && part.rows) return remove_rows(total, part);
  const double left = total.weight - part.weight;
  require(left >= -kVanishedWeight * total.weight, kNotLearned);
  if (left <= kVanishedWeight * total.weight) return no_moments(total.width(), total.outputs());
  Moments rest = combine_sums(context, total, part, -1, std::exchange(part.gram, {}));
  // A sum of squares cannot be negative, beyond the rounding of the sums it came from.
  const double slack = (total.disturbance() > 1e-12 * total.gram.diagonal().sum() ? 1e-3 : 1e-9) *
                       total.weight / left;
  const auto require_positive = [&](const RowVector& after, const RowVector& before,
                                    const RowVector& mean) {
    const RowVector size = before + 1e-6 * total.weight * mean.cwiseAbs2();
    require((after + slack * size).minCoeff() >= -1e-3 * slack * size.mean(), kNotLearned);
  };
  require_positive(rest.target_squares, total.target_squares, total.target_mean);
  if (!total.rows)
    require_positive(rest.gram.diagonal(), total.gram.diagonal(), total.feature_mean);
  rest.target_squares = rest.target_squares.cwiseMax(0);
  return rest;
}

Moments subtract_in_place(const Context& context, const Moments& total, Moments& part) {
  Symmetric gram = std::exchange(part.gram, {});
  Moments taken = part;
  taken.gram = std::move(gram);
  return subtract(context, total, std::move(taken));
}

Moments subtract_all_but_gram(const Context& context, const Moments& total, const Moments& part) {
  const RowMatrix targets = part.rows->weights.asDiagonal() * part.rows->targets;
  const Matrix cross = multiply(context, part.rows->features.transpose(), targets);
  return combine_sums(context, total,
                      {part.weight,
                       part.feature_mean,
                       part.target_mean,
                       part.target_squares,
                       std::nullopt,
                       {},
                       cross},
                      -1);
}

Moments faded(const Context& context, Moments moments, double factor, double least) {
  if (moments.weight == 0) return moments;
  if (moments.rows) {
    Vector& weights = moments.rows->weights;
    weights = (factor * weights).cwiseMax(weights.cwiseMin(least));
    return recentre(std::move(*moments.rows), moments);
  }
  for (double* sum : {&moments.weight, &moments.rounding, &moments.residue}) *sum *= factor;
  moments.target_squares *= factor;
  moments.cross *= factor;
  moments.gram.for_each_tile(context, [&](Index i, Index j) { moments.gram.tile(i, j) *= factor; });
  return moments;
}

Moments rearrange_outputs(Moments moments, const std::vector<Index>& sources) {
  const Index before = moments.outputs();
  const auto rearrange = [&]<class Columns>(Columns& columns) {
    Columns result = Columns::Zero(columns.rows(), std::ssize(sources));
    for (Index j = 0; j < result.cols(); ++j) {
      require(sources[j] < before, "An output to keep does not exist.");
      if (sources[j] >= 0) result.col(j) = columns.col(sources[j]);
    }
    columns = std::move(result);
  };
  rearrange(moments.target_mean);
  rearrange(moments.target_squares);
  moments.rows ? rearrange(moments.rows->targets) : rearrange(moments.cross);
  return moments;
}

}  // namespace randnet
