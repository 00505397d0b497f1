// The product with Hadamard blocks of p units, in m log d operations a row. A block takes the
// inputs, padded with zeros to p, through three rounds of (multiply by a row of `signs`,
// transform). The first row of each block also carries the block's scale.
#pragma once

#include <algorithm>
#include <bit>

#include "kernels/dispatch.hpp"
#include "support/buffer.hpp"

namespace randnet {

inline constexpr Index kHadamardRounds = 3;

inline bool are_hadamard_signs(const RowMatrix& signs, Index inputs, Index units) {
  const Index size = signs.cols();
  return std::has_single_bit(static_cast<std::size_t>(size)) &&
         size >= std::max(inputs, Index{4}) &&
         signs.rows() == kHadamardRounds * ceil_div(units, size);
}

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

// The same product as a d x m matrix.
inline RowMatrix hadamard_weights(const RowMatrix& signs, Index inputs, Index units) {
  require(are_hadamard_signs(signs, inputs, units), "The signs do not match the layer's size.");
  constexpr Index kRows = 64;
  RowMatrix dense(inputs, units);
  for (Index first = 0; first < inputs; first += kRows) {
    RowMatrix unit_vectors = RowMatrix::Zero(std::min(kRows, inputs - first), inputs);
    unit_vectors.diagonal(first).setOnes();
    project_hadamard<double>(signs, unit_vectors, dense.middleRows(first, unit_vectors.rows()));
  }
  return dense;
}

}  // namespace randnet
