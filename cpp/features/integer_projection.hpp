// The projection in integers. Each row and each unit has its own scale, so a row's result does not
// depend on the rows around it. At 784 inputs the error is about 3e-4 of a typical pre-activation
// with 16 bits, and 1e-2 with 8.
#pragma once

#include "support/packed_vectors.hpp"

namespace randnet {

class IntegerProjection {
 public:
  IntegerProjection(const RowMatrix& weights, Bits bits);

  // Whether 16 bits are both faster than floats and about as accurate as 12-bit features.
  static bool suits(const RowVector& scale, const RowMatrix& weights);

  // out = inputs R.
  void project(const RowMatrixOf<float>& inputs, RowBlock<float> out) const;

 private:
  Bits bits_;
  PackedVectors units_;
  Eigen::ArrayXf unit_steps_;
};

}  // namespace randnet
