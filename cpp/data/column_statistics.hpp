// One pass over the rows, which also finds any NaN before the real work starts.
#pragma once

#include <optional>

#include "data/rows.hpp"
#include "support/context.hpp"

namespace randnet {

// Of the mean. A column that varies less is constant but for the rounding of what made it.
inline constexpr double kConstantDeviation = 1e-12;

struct ColumnStatistics {
  double weight = 0;
  RowVector mean;
  RowVector squares;  // the weighted sum of squared distances from the mean
  RowVector minimum;
  RowVector maximum;

  void add(const ColumnStatistics& other);
  // The largest magnitude in each column.
  [[nodiscard]] RowVector peaks() const { return maximum.cwiseMax(-minimum); }
  [[nodiscard]] Index varying_columns() const {
    return (maximum.array() > minimum.array()).count();
  }
  // Whether both may be of the same rows.
  [[nodiscard]] bool matches(const ColumnStatistics& other) const;
};

// Weights are positive. The result does not depend on the number of threads.
ColumnStatistics column_statistics(const Context& context, const Rows& rows,
                                   const std::optional<Rows>& weights);

// Subtracts from `block` its weighted mean row, and returns that. Going by way of the first row
// keeps the digits that a large mean would cancel, and leaves a constant column exactly zero.
template <class T>
RowVector centre(RowBlock<T> block, const Vector& weights) {
  const RowVectorOf<T> origin = block.row(0);
  const Vector shares = weights / weights.sum();
  RowVectorOf<T> mean = RowVectorOf<T>::Zero(block.cols());
  for (Index i = 1; i < block.rows(); ++i) {
    mean += static_cast<T>(shares[i]) * (block.row(i) - origin);
  }
  for (Index i = 0; i < block.rows(); ++i) block.row(i) = (block.row(i) - origin) - mean;
  return origin.template cast<double>() + mean.template cast<double>();
}

// The weighted sum of squares of each column.
inline RowVector column_squares(const RowMatrix& block, const Vector& weights) {
  RowVector squares = RowVector::Zero(block.cols());
  for (Index i = 0; i < block.rows(); ++i) squares += weights[i] * block.row(i).cwiseAbs2();
  return squares;
}

}  // namespace randnet
