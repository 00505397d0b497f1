// What all integer products share: finding a packed vector, and turning sums into output.
#pragma once

#include "kernels/generic/lanes.hpp"

namespace randnet {
namespace {

using Words = Lanes<Word>;

template <class W>
W* words_of(W* words, Index stride, Index vector) {
  return words + vector / kPanelVectors * stride + vector % kPanelVectors;
}

template <class T>
using Sums = Lanes<Word, kLanes<T>>;

// Scales the inner products of a block that begins at (top, left), and sets or adds them.
// sums_at(i, j) gives a register of them, counted from that corner.
template <class T, class SumsAt>
[[gnu::always_inline]] inline void write_products(const IntegerProduct<T>& job, Index top,
                                                  Index left, Index rows, Index cols,
                                                  const SumsAt& sums_at) {
  using V = Lanes<T>;
  const Strided<T> out = job.out;
  const bool add = job.add;
  const T* left_scales = job.left.scales + top;
  for_lanes<T>(cols, [&](Index j, Index count) __attribute__((always_inline)) {
    const V scales = load_first<V>(job.right.scales + left + j, count);
    for (Index i = 0; i < rows; ++i) {
      const V values =
          __builtin_convertvector(bits_as<Lanes<std::int32_t, kLanes<T>>>(sums_at(i, j)), V) *
          (scales * left_scales[i]);
      T* target = out.data + (top + i) * out.stride + left + j;
      store_first(target, add ? load_first<V>(target, count) + values : values, count);
    }
  });
}

// Hands a product to another set's kernel. Not by for_type, which the linker would merge with the
// copy for older CPUs.
template <class T>
void multiply_with(const ProductKernels& kernels, const IntegerProduct<T>& job) {
  if constexpr (sizeof(T) == sizeof(float)) {
    kernels.float32(job);
  } else {
    kernels.float64(job);
  }
}

}  // namespace
}  // namespace randnet
