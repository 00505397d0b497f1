// The product with a layer's Hadamard blocks, in m log d operations a row.
#pragma once

#include <algorithm>

#include "kernels/hadamard.hpp"
#include "layer/layer.hpp"

namespace randnet {

template <class T>
void project_hadamard(const RowMatrixOf<T>& signs, const RowMatrixOf<T>& inputs, RowBlock<T> out) {
  constexpr Index kTogether = kHadamardLanes<T>;
  const Index size = signs.cols();
  HadamardTile<T> padded = HadamardTile<T>::Zero(kTogether, size);
  HadamardTile<T> tile(kTogether, size);
  for (Index top = 0; top < inputs.rows(); top += kTogether) {
    const Index rows = std::min(kTogether, inputs.rows() - top);
    for (Index i = 0; i < rows; ++i) {
      const T* source = inputs.row(top + i).data();
      for (Index j = 0; j < inputs.cols(); ++j) padded(i, j) = source[j];
    }
    for (Index block = 0; block * size < out.cols(); ++block) {
      for (Index round = 0; round < kHadamardRounds; ++round) {
        const T* flips = signs.row(kHadamardRounds * block + round).data();
        signed_hadamard<T>(round == 0 ? padded : tile, flips, tile);
      }
      const Index units = std::min(size, out.cols() - block * size);
      for (Index i = 0; i < rows; ++i) {
        T* target = out.row(top + i).data() + block * size;
        for (Index j = 0; j < units; ++j) target[j] = tile(i, j);
      }
    }
  }
}

}  // namespace randnet
