// The projection in 16-bit integers. Each row and each unit has its own scale, so a row's result
// does not depend on the rows around it. The error is about 1e-5 |x| |r|, or 3e-4 of a typical
// pre-activation at 784 inputs.
#pragma once

#include "kernels/integer_product.hpp"
#include "layer/layer.hpp"

namespace randnet {

class IntegerProjection {
 public:
  explicit IntegerProjection(const Layer& layer);

  // Whether this is both faster than a float product and about as accurate as 12-bit features.
  static bool suits(const Layer& layer);

  // out = inputs R. Overwrites `inputs`.
  void project(RowMatrixOf<float>& inputs, RowBlock<float> out) const;

 private:
  PackedVectors units_;
  Eigen::ArrayXf unit_steps_;  // padded to whole panels
};

}  // namespace randnet
