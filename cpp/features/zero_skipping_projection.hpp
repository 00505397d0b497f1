// The float32 projection of rows that are mostly zeros, such as pixels, counts and indicators, as a
// sum of the rows of R that their nonzeros pick. Centring would fill the zeros in, so it is applied
// after the product, except in columns whose offset is large enough to cancel digits there.
#pragma once

#include <vector>

#include "support/buffer.hpp"
#include "support/lazy.hpp"

namespace randnet {

class ZeroSkippingProjection {
 public:
  // The weights must outlive this.
  ZeroSkippingProjection(const RowVector& offset, const RowVector& scale, const RowMatrix& weights);

  // Whether the layer is large enough to repay the search, and has columns that can stay zero.
  [[nodiscard]] bool suits() const { return suits_; }

  // `inputs` below are (X - origin) * scale; adding `shift` to them completes the centring.
  [[nodiscard]] const RowVector& origin() const { return origin_; }
  [[nodiscard]] const RowVectorOf<float>& shift() const { return shift_; }

  // Projects the rows with at most `most` nonzeros, and returns the numbers of the others. Each row
  // decides for itself, so its result does not depend on the rows around it.
  std::vector<Index> project(const RowMatrixOf<float>& inputs, Index most,
                             RowBlock<float> out) const;

 private:
  [[nodiscard]] Buffer<float> cut_strips() const;

  const RowMatrix& weights_;
  bool suits_;
  RowVector origin_;
  RowVector exact_shift_;
  RowVectorOf<float> shift_;
  // R in strips of columns that stay in cache, each followed by the projection of `shift`.
  Lazy<Buffer<float>> strips_;
};

}  // namespace randnet
