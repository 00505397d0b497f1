#include "features/table/targets.hpp"

#include "support/decompositions.hpp"
#include "support/random.hpp"

namespace randnet {

RowMatrix TargetMap::of(const Rows& targets) const {
  require(targets.cols() == mixing.rows() && offset.size() == mixing.cols(),
          "The targets do not match those of the sample.");
  RowMatrix found = -offset.replicate(targets.rows(), 1);
  targets.for_each_entry(
      [&](Index row, Index col, double value) { found.row(row) += value * mixing.row(col); });
  return found;
}

TargetMap read_targets(const Dataset& data, std::uint64_t seed, Subsample& subsample) {
  Vector weights = data.read_weights();
  weights /= weights.mean();
  const bool are_classes = data.targets.layout() == Rows::Layout::labels;
  const Index outputs = data.targets.cols();
  RowMatrix mixing = RowMatrix::Identity(outputs, std::min(outputs, kMostSubsampleOutputs));
  if (are_classes && outputs == 2) mixing = RowMatrix{{0}, {1}};
  if (outputs > kMostSubsampleOutputs) {
    Random random(seed, 3);
    for (double& entry : mixing.reshaped()) entry = random.normal();
  }
  const ColumnStatistics statistics = column_statistics(Context(1), data.targets, data.weights);
  for (Index k = 0; !are_classes && k < outputs; ++k) {
    const double deviation = std::sqrt(statistics.squares[k] / statistics.weight);
    const bool varies = deviation > kConstantDeviation * std::abs(statistics.mean[k]);
    mixing.row(k) *= varies ? 1 / deviation : 0;
  }
  const auto means_of_ones = statistics.mean.array();
  const auto of_indicators = means_of_ones * (1 - means_of_ones);
  subsample.are_indicators =
      ((statistics.squares.array() / statistics.weight - of_indicators).abs() < 1e-9).all();
  RowMatrix targets = TargetMap{mixing, RowVector::Zero(mixing.cols())}.of(data.targets);
  const RowVector means = centre<double>(targets, weights);
  double size = 1;
  if (are_classes && outputs <= kMostSubsampleOutputs) {
    subsample.shares = means.cast<float>();
  } else {
    size = std::max(std::sqrt(column_squares(targets, weights).sum() / weights.sum()), 1e-100);
  }
  subsample.targets = (targets / size).cast<float>();
  subsample.weights = weights.cast<float>();
  return {mixing / size, means / size};
}

RowMatrix principal_axes(const Context& context, const Subsample& subsample, Index most) {
  const Matrix weighted =
      (subsample.weights.cwiseSqrt().asDiagonal() * subsample.targets).cast<double>();
  const Eigenpairs pairs = eigenpairs(context, gram(context, weighted));
  const Index rank = (pairs.values.array() > 1e-6 * pairs.values[0]).count();
  const Index kept = std::clamp(rank, Index{1}, most);
  const double variance = pairs.values.head(kept).sum() / static_cast<double>(subsample.rows());
  return pairs.vectors.leftCols(kept) / std::sqrt(std::max(variance, 1e-30));
}

}  // namespace randnet
