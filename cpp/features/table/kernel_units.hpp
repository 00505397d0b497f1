// Kernel units: 2 exp(-sqrt(|(z - c) A|^2 + e)) - 1 for each centre c, under a metric A.
#pragma once

#include "support/products.hpp"

namespace randnet {

// The e above. It rounds the cusp at a centre, where the root would magnify rounding.
inline constexpr double kCuspWidth = 1e-3;

// rows A, where a metric of one row stands for a diagonal one.
template <class T>
RowMatrixOf<T> under_metric(const RowMatrixOf<T>& rows, const RowMatrixOf<T>& metric) {
  if (metric.rows() == 1) return rows * metric.row(0).asDiagonal();
  RowMatrixOf<T> placed(rows.rows(), metric.cols());
  unpacked_product<T>(placed, rows, metric, false);
  return placed;
}

template <class T>
class KernelUnits {
 public:
  // The centres are under the metric already, as are the rows below.
  explicit KernelUnits(const RowMatrixOf<T>& centres)
      : origin_(centres.colwise().mean()), terms_(centres.cols() + 2, centres.rows()) {
    const RowMatrixOf<T> centred = centres.rowwise() - origin_;
    terms_.topRows(centres.cols()) = -2 * centred.transpose();
    terms_.row(centres.cols()).setOnes();
    terms_.bottomRows(1) = centred.rowwise().squaredNorm().transpose().array() + T{kCuspWidth};
  }

  // What stands under the root, for all rows and centres in one product. See Rows::as_walk.
  void squared_distances(const RowMatrixOf<T>& rows, RowBlock<T> out, bool is_walk = false) const {
    const Index size = origin_.size();
    RowMatrixOf<T> extended(rows.rows(), size + 2);
    extended.leftCols(size) = rows.rowwise() - origin_;
    extended.col(size) = extended.leftCols(size).rowwise().squaredNorm();
    extended.col(size + 1).setOnes();
    if (is_walk) return running_product<T>(out, extended, terms_);
    unpacked_product<T>(out, extended, terms_, false);
  }

  void fill(const RowMatrixOf<T>& rows, RowBlock<T> out, bool is_walk = false) const {
    squared_distances(rows, out, is_walk);
    float_kernels<T>().decay(View<T>(out).strided());
  }

 private:
  RowVectorOf<T> origin_;  // keeps the terms small, since they cancel
  RowMatrixOf<T> terms_;
};

}  // namespace randnet
