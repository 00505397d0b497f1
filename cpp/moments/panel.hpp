// A panel is a few blocks of rows on their way into G. Each block is centred on its own mean, so no
// sum ever cancels. One extra row for each block, its "link", adds the spread between that mean and
// the mean of all rows before it (Chan, Golub and LeVeque's update as a rank-one term).
//
// FloatPanel and IntegerPanel have the same three steps: load each block (in parallel), link each
// block (in order), add_to the lower triangle.
#pragma once

#include "data/dataset.hpp"
#include "layer/features.hpp"
#include "moments/moments.hpp"
#include "support/products.hpp"

namespace randnet {

struct BlockSums {
  RowVector feature_mean;
  Matrix cross;
};

// Fills `out` with the features less an origin, which it returns. Given features may have large
// means, which have to go before they are narrowed to float.
template <class T>
RowVector compute_shifted(const Features& features, const Rows& x, RowBlock<T> out) {
  if (features.layer()) {
    features.compute<T>(x, out);
    return RowVector::Zero(features.width());
  }
  RowVector origin = x.slice(0, 1).read();
  x.read<T>(out, origin);
  return origin;
}

// features' targets, with the targets scaled into the range of T on the way.
template <class T>
Matrix cross_product(RowBlock<T> features, const RowMatrix& targets) {
  const Vector peaks = targets.cwiseAbs().colwise().maxCoeff().cwiseMax(1e-300).transpose();
  const RowMatrixOf<T> scaled = (targets * peaks.cwiseInverse().asDiagonal()).template cast<T>();
  MatrixOf<T> product(features.cols(), targets.cols());
  gemm<T>(product, features.transpose(), scaled);
  return product.template cast<double>() * peaks.asDiagonal();
}

}  // namespace randnet
