// Reduced-rank ridge. The best W of rank r is the ridge solution projected on the r leading
// eigenvectors of C'W. Truncating the SVD of W itself is not optimal unless G is a multiple of I.
#pragma once

#include <algorithm>

#include "support/decompositions.hpp"

namespace randnet {

// Those eigenvectors, q x min(m, q). C and W may be in any one orthonormal basis.
inline Matrix rank_directions(const Context& context, const Matrix& cross, const Matrix& weights) {
  if (weights.cols() <= weights.rows()) {
    return eigenpairs(context, multiply(context, cross.transpose(), weights)).vectors;
  }
  const Matrix row_space = svd(context, weights).right;
  return multiply(context, row_space,
                  rank_directions(context, multiply(context, cross, row_space),
                                  multiply(context, weights, row_space)));
}

inline Matrix reduce_rank(const Context& context, const Matrix& weights, const Matrix& directions,
                          Index rank) {
  const auto kept = directions.leftCols(std::min(rank, directions.cols()));
  return multiply(context, multiply(context, weights, kept), kept.transpose());
}

}  // namespace randnet
