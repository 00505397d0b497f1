// The units of the table layer: the kernel's decay, and rules as bit masks over rows.
#pragma once

#include "kernels/generic/functions.hpp"

namespace randnet {
namespace {

template <class T>
[[gnu::always_inline]] inline Lanes<T> root_of(Lanes<T> x) {
  T lanes[kLanes<T>];
  store(lanes, x);
#pragma GCC unroll 1
  for (T& lane : lanes) {  // vector types have no root, so this loop is left to be vectorised
    if constexpr (sizeof(T) == 4) {
      lane = __builtin_sqrtf(lane);
    } else {
      lane = __builtin_sqrt(lane);
    }
  }
  return load<Lanes<T>>(lanes);
}

template <class T>
void decay(Strided<T> block) {
  using V = Lanes<T>;
  for (Index i = 0; i < block.rows; ++i) {
    T* row = block.data + i * block.stride;
    for_lanes<T>(block.cols, [&](Index j, Index lanes) __attribute__((always_inline)) {
      const V distances = root_of<T>(larger(load_first<V>(row + j, lanes), V{}));
      store_first(row + j, T{2} * exp_of<T>(-distances) - T{1}, lanes);
    });
  }
}

inline Word rows_above(const double* values, double threshold) {
  using Bits = Lanes<std::int64_t>;
  Bits places{}, found{};
  for (int lane = 0; lane < kLanes<double>; ++lane) places[lane] = std::int64_t{1} << lane;
#pragma GCC unroll 16
  for (Index first = 0; first < kMaskRows; first += kLanes<double>) {
    found |= (load<Lanes<double>>(values + first) > threshold) & (places << first);
  }
  std::int64_t mask = 0;
#pragma GCC unroll 8
  for (int lane = 0; lane < kLanes<double>; ++lane) mask |= found[lane];
  return static_cast<Word>(mask);
}

template <class T>
void spread_masks(const Word* masks, T height, Strided<T> out) {
  for_lanes<T>(out.cols, [&](Index j, Index lanes) __attribute__((always_inline)) {
    auto bits =
        __builtin_convertvector(load_first<Lanes<Word, kLanes<T>>>(masks + j, lanes), BitsOf<T>);
    for (Index i = 0; i < out.rows; ++i, bits >>= 1U) {
      const BitsOf<T> value = -(bits & 1U) & bits_as<BitsOf<T>>(spread<Lanes<T>>(height));
      store_first(out.data + i * out.stride + j, bits_as<Lanes<T>>(value), lanes);
    }
  });
}

}  // namespace
}  // namespace randnet
