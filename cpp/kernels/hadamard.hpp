// The fast Walsh-Hadamard transform of several vectors at once, one in each SIMD lane, so that
// every butterfly is a plain vector add and subtract on any instruction set.
#pragma once

#include "support/types.hpp"

namespace randnet {

template <class T>
inline constexpr Index kHadamardLanes = 32 / sizeof(T);

// One row for each vector; the number of columns is a power of two, at least 4.
template <class T>
using HadamardTile = Eigen::Array<T, kHadamardLanes<T>, Eigen::Dynamic>;

// out = H (signs * in), unnormalised, in Sylvester's order. `in` may be `out`.
template <class T>
void signed_hadamard(const HadamardTile<T>& in, const T* signs, HadamardTile<T>& out) {
  using Lanes = Eigen::Array<T, kHadamardLanes<T>, 1>;
  using Slot = Eigen::Map<Lanes>;
  const Index size = in.cols();
  const auto at = [data = out.data()](Index i) { return Slot(data + i * kHadamardLanes<T>); };
  // Two levels at a time halve the loads and stores.
  const auto butterfly = [at](const Lanes& a, const Lanes& b, const Lanes& c, const Lanes& d,
                              Index i, Index step) {
    const Lanes low_sum = a + b;
    const Lanes low_difference = a - b;
    const Lanes high_sum = c + d;
    const Lanes high_difference = c - d;
    at(i) = low_sum + high_sum;
    at(i + step) = low_difference + high_difference;
    at(i + 2 * step) = low_sum - high_sum;
    at(i + 3 * step) = low_difference - high_difference;
  };
  const auto flipped = [data = in.data(), signs](Index i) -> Lanes {
    return Eigen::Map<const Lanes>(data + i * kHadamardLanes<T>) * signs[i];
  };
  for (Index i = 0; i < size; i += 4) {
    butterfly(flipped(i), flipped(i + 1), flipped(i + 2), flipped(i + 3), i, 1);
  }
  Index step = 4;
  for (; 4 * step <= size; step *= 4) {
    for (Index first = 0; first < size; first += 4 * step) {
      for (Index i = first; i < first + step; ++i) {
        butterfly(at(i), at(i + step), at(i + 2 * step), at(i + 3 * step), i, step);
      }
    }
  }
  for (Index i = 0; step < size && i < step; ++i) {
    const Lanes a = at(i);
    const Lanes b = at(i + step);
    at(i) = a + b;
    at(i + step) = a - b;
  }
}

}  // namespace randnet
