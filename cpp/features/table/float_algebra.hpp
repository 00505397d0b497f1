// The small fits that guide a draw. Floats are enough for them.
#pragma once

#include "features/table/subsample.hpp"
#include "support/cholesky.hpp"

namespace randnet {

inline FloatRows float_product(View<const float> a, View<const float> b) {
  FloatRows product(a.rows, b.cols);
  gemm<float>(product, a, b);
  return product;
}

// The weights of a ridge regression without an intercept.
inline FloatRows float_ridge(const Context& context, const FloatRows& features,
                             const FloatRows& targets, double ridge) {
  Symmetric gram = Symmetric::zero(context, features.cols());
  gram.add_gram<float>(context, features);
  gram.mirror();
  ridge += 1e-6 * gram.diagonal().sum();  // far above the rounding of G, so it can be factored
  const Matrix cross = float_product(features.transpose(), targets).cast<double>();
  return Cholesky<double>::factor(context, gram, ridge).value().solve(context, cross).cast<float>();
}

}  // namespace randnet
