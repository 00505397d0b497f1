#include "data/column_statistics.hpp"

#include <algorithm>
#include <vector>

namespace randnet {
namespace {

Vector weights_of(const std::optional<Rows>& weights, Index first, Index count) {
  if (!weights) return Vector::Ones(count);
  return weights->slice(first, count).read();
}

ColumnStatistics dense_statistics(const Rows& rows, const Vector& weights) {
  const RowMatrix block = rows.read();
  const RowVector zeros = RowVector::Zero(rows.cols());
  ColumnStatistics result{weights.sum(), zeros, zeros, zeros, zeros};
  vector_kernels().summarise(
      {block.data(), block.rows(), block.cols(), block.cols()}, weights.data(), result.weight,
      {result.mean.data(), result.squares.data(), result.minimum.data(), result.maximum.data()});
  return result;
}

ColumnStatistics sparse_statistics(const Rows& rows, const Vector& weights) {
  const RowVector zeros = RowVector::Zero(rows.cols());
  ColumnStatistics result{weights.sum(), zeros, zeros, zeros.array() + kInfinity,
                          zeros.array() - kInfinity};
  RowVector stored_weight = zeros;
  std::vector<Index> stored(rows.cols());
  rows.for_each_entry([&](Index i, Index j, double value) {
    result.mean[j] += weights[i] / result.weight * value;
    result.minimum[j] = std::min(result.minimum[j], value);
    result.maximum[j] = std::max(result.maximum[j], value);
    stored_weight[j] += weights[i];
    ++stored[j];
  });
  for (Index j = 0; j < rows.cols(); ++j) {
    if (stored[j] < rows.rows()) {
      result.minimum[j] = std::min(result.minimum[j], 0.0);
      result.maximum[j] = std::max(result.maximum[j], 0.0);
      const double zero_weight = std::max(result.weight - stored_weight[j], 0.0);
      result.squares[j] = zero_weight * result.mean[j] * result.mean[j];
    }
    result.mean[j] = std::clamp(result.mean[j], result.minimum[j], result.maximum[j]);
  }
  rows.for_each_entry([&](Index i, Index j, double value) {
    result.squares[j] += weights[i] * (value - result.mean[j]) * (value - result.mean[j]);
  });
  return result;
}

}  // namespace

void ColumnStatistics::add(const ColumnStatistics& other) {
  if (other.weight == 0) return;
  if (weight == 0) {
    *this = other;
    return;
  }
  require(mean.size() == other.mean.size(), "The rows differ in their number of columns.");
  const double share = other.weight / (weight + other.weight);
  const RowVector shift = other.mean - mean;
  squares += other.squares + weight * share * shift.cwiseAbs2();
  mean += share * shift;
  weight += other.weight;
  minimum = minimum.cwiseMin(other.minimum);
  maximum = maximum.cwiseMax(other.maximum);
}

bool ColumnStatistics::matches(const ColumnStatistics& other) const {
  return mean.size() == other.mean.size() &&
         ((mean - other.mean).array().abs() <= 1e-12 * peaks().array()).all();
}

ColumnStatistics column_statistics(const Context& context, const Rows& rows,
                                   const std::optional<Rows>& weights) {
  const Index step = rows.is_dense() ? rows_per_read(64 * rows.cols(), 1024) : 65536;
  const Index blocks = ceil_div(rows.rows(), step);
  std::vector<ColumnStatistics> parts(std::min(blocks, rows_per_read(rows.cols(), 32)));
  context.parallel_for(std::ssize(parts), [&](Index part, int) {
    for (Index index = part; index < blocks; index += std::ssize(parts)) {
      context.check_interrupt();
      const Rows block = rows.slice(index * step, step);
      const Vector block_weights = weights_of(weights, index * step, block.rows());
      parts[part].add(rows.is_dense() ? dense_statistics(block, block_weights)
                                      : sparse_statistics(block, block_weights));
    }
  });
  ColumnStatistics total;
  for (const ColumnStatistics& part : parts) total.add(part);
  return total;
}

}  // namespace randnet
