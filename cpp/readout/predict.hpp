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

// W = left right, and the rows of `right` are orthonormal.
struct Factors {
  Vector singular_values;  // the nonzero ones
  Matrix left, right;
};

// The factors of W = a b', or of `a` itself if `b` is empty, whose rank is known to be at most
// `rank_limit`.
Factors factorize(const Context& context, const Matrix& a, const Matrix& b, Index rank_limit);

// The same for `weights`, but it gives only the singular values unless the factors make prediction
// cheaper. `a` and `b` are as above, or are both empty.
Factors factorize_if_smaller(const Context& context, const Matrix& weights, const Matrix& a,
                             const Matrix& b, Index rank_limit);

}  // namespace randnet
