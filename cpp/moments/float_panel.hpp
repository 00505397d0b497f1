// A panel in float32 or float64, whose Gram matrix BLAS computes.
#pragma once

#include <vector>

#include "data/column_statistics.hpp"
#include "moments/panel.hpp"

namespace randnet {

template <class T>
class FloatPanel {
 public:
  using Scalar = T;

  FloatPanel(const Features& features, Index blocks, Index block_rows, int /*threads*/)
      : features_(features),
        stride_(block_rows + 1),
        rows_(blocks * stride_, features.width()),
        ends_(blocks),
        roundings_(Vector::Zero(blocks)) {}

  // Returns the mean of the features.
  RowVector load(Index block, int /*worker*/, const Rows& x, const Vector& weights,
                 CrossSum<T>& cross) {
    RowBlock<T> rows = rows_.middleRows(block * stride_ + 1, x.rows());
    ends_[block] = block * stride_ + 1 + x.rows();
    RowVector mean = RowVector::Zero(features_.width());
    if (needs_origin(features_)) {
      mean = read_from_origin<T>(x, rows);
    } else {
      roundings_[block] += compute_rounded<T>(features_, x, weights, rows);
    }
    mean += centre<T>(rows, weights);
    if (!weights.isOnes(0)) rows = weights.cwiseSqrt().cast<T>().asDiagonal() * rows;
    cross.add(rows, 0);
    return mean;
  }

  void set_mean_correction(Index block, const RowVector& row) {
    rows_.row(block * stride_) = row.cast<T>();
  }

  // Only the last block may be short.
  void add_to(const Context& context, Index blocks, bool is_last, Moments& total) const {
    if (total.gram.size() == 0) total.gram = Symmetric::zero(context, total.width());
    total.gram.add_gram<T>(context, rows_.topRows(ends_[blocks - 1]));
    if (!is_last) return;
    total.rounding = roundings_.sum();
    if (std::is_same_v<T, float>) total.residue = 1e-6 * total.gram.diagonal().mean();
  }

 private:
  const Features& features_;
  Index stride_;
  RowMatrixOf<T> rows_;
  std::vector<Index> ends_;
  Vector roundings_;
};

}  // namespace randnet
