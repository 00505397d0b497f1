// Scores = H W + intercept, block by block, through W's low-rank factors where that is cheaper.
#pragma once

#include "features/features.hpp"

namespace randnet {

// W = left right, or just `left` when `right` is empty.
struct Readout {
  Eigen::Ref<const Matrix> left;
  Eigen::Ref<const Matrix> right;
  Eigen::Ref<const RowVector> intercept;
};

void predict(const Context& context, const Features& features, const Rows& x,
             const Readout& readout, RowBlock<double> scores);

struct Factors {
  Vector singular_values;  // the nonzero ones
  Matrix left, right;      // both empty unless they make prediction cheaper
};

// The singular values of a W whose rank is known to be at most `rank_limit`.
Factors factorize(const Context& context, const Matrix& weights, Index rank_limit);

}  // namespace randnet
