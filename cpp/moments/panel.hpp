// A panel is a few blocks of rows on their way into G. Each block is centred on its own mean, so no
// sum ever cancels. One extra row for each block, its "link", adds the spread between that mean and
// the mean of all rows before it (Chan, Golub and LeVeque's update as a rank-one term).
//
// FloatPanel and IntegerPanel have the same steps: load each block (in parallel), link each block
// (in order), add_to the lower triangle; and after the last panel, finish.
#pragma once

#include "data/dataset.hpp"
#include "features/features.hpp"
#include "moments/moments.hpp"
#include "support/products.hpp"

namespace randnet {

// A panel holds a whole number of groups, so that no sum depends on how many blocks it holds.
inline constexpr Index kGroupBlocks = 4;

struct BlockSums {
  RowVector feature_mean;
  Matrix cross;
};

// Fills `out` with the features less an origin, which it returns. Given features may have large
// means, which have to go before they are narrowed to float.
template <class T>
RowVector compute_shifted(const Features& features, const Rows& x, RowBlock<T> out) {
  if (!features.map()->is_identity()) {
    features.compute<T>(x, out);
    return RowVector::Zero(features.width());
  }
  RowVector origin = x.slice(0, 1).read();
  x.read<T>(out, origin);
  return origin;
}

// features' targets, with the targets scaled into the range of T on the way.
template <class T>
class CrossSum {
 public:
  CrossSum(Index width, const RowMatrix& targets)
      : peaks_(targets.cwiseAbs().colwise().maxCoeff().cwiseMax(1e-300).transpose()),
        targets_((targets * peaks_.cwiseInverse().asDiagonal()).template cast<T>()),
        sum_(MatrixOf<T>::Zero(width, targets.cols())) {}

  // `features` are those of the rows from `first` on.
  void add(RowBlock<T> features, Index first) {
    const View<const T> targets = targets_.middleRows(first, features.rows());
    thin_product<T>(View<T>(sum_).transposed(), targets.transposed(), features, true);
  }

  [[nodiscard]] Matrix result() const { return sum_.template cast<double>() * peaks_.asDiagonal(); }

 private:
  Vector peaks_;
  RowMatrixOf<T> targets_;
  MatrixOf<T> sum_;
};

}  // namespace randnet
