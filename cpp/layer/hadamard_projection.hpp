// The product with a layer's Hadamard blocks, in m log d operations a row.
#pragma once

#include <algorithm>

#include "kernels/dispatch.hpp"
#include "layer/layer.hpp"
#include "support/buffer.hpp"

namespace randnet {

template <class T>
void project_hadamard(const RowMatrixOf<T>& signs, const RowMatrixOf<T>& inputs, RowBlock<T> out) {
  const auto transform = float_kernels<T>().hadamard;
  const Index size = signs.cols();
  Buffer<T> values(size);
  for (Index i = 0; i < inputs.rows(); ++i) {
    for (Index block = 0; block * size < out.cols(); ++block) {
      std::fill(std::copy_n(&inputs(i, 0), inputs.cols(), values.begin()), values.end(), T{0});
      for (Index round = 0; round < kHadamardRounds; ++round) {
        transform(values.data(), &signs(kHadamardRounds * block + round, 0), size);
      }
      std::copy_n(values.data(), std::min(size, out.cols() - block * size), &out(i, block * size));
    }
  }
}

}  // namespace randnet
