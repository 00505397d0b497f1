// The loops in which the solvers spend the time that they do not spend in BLAS.
#pragma once

#include "kernels/generic/lanes.hpp"

namespace randnet {
namespace {

inline DampedSums damped_sums(const double* values, const double* squares, Index count, double s) {
  using V = Lanes<double>;
  V norm{}, slope{};
  for_lanes<double>(count, [&](Index i, Index lanes) __attribute__((always_inline)) {
    const auto g = load_first<V>(values + i, lanes);
    const V damping = 1 / (g * s + 1);
    const V damped = load_first<V>(squares + i, lanes) * (damping * damping);
    norm += damped;
    slope += damped * (damping * g);
  });
  return {total(norm), total(slope)};
}

template <int Together>
void add_vectors_by(const double* const* vectors, const double* weights, Index count, Index length,
                    double* out) {
  using V = Lanes<double>;
  for (; count >= Together; count -= Together, vectors += Together, weights += Together) {
    const double* sources[Together];
    double factors[Together];
    __builtin_memcpy(static_cast<void*>(sources), static_cast<const void*>(vectors),
                     sizeof sources);
    __builtin_memcpy(factors, weights, sizeof factors);
    for_lanes<double>(length, [&](Index i, Index lanes) __attribute__((always_inline)) {
      auto sum = load_first<V>(out + i, lanes);
#pragma GCC unroll 4
      for (int k = 0; k < Together; ++k) sum += factors[k] * load_first<V>(sources[k] + i, lanes);
      store_first(out + i, sum, lanes);
    });
  }
  if constexpr (Together > 1) add_vectors_by<1>(vectors, weights, count, length, out);
}

}  // namespace
}  // namespace randnet
