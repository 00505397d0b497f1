#include <algorithm>
#include <ctime>

#include "micro.hpp"

#if defined(__AVX2__)
#include <immintrin.h>
#endif

namespace randnet::micro {
namespace {

constexpr int kSteps = 400'000;
constexpr int kChains = 10;  // enough independent sums to hide the latency

#if defined(__AVX2__)
// NOLINTBEGIN(modernize-avoid-c-arrays)

// Runs `step` on every chain, kSteps times, and gives the best of a few rates.
template <class Register, class Step>
double rate_of(double operations, const Step& step) {
  double best = 0;
  for (int run = 0; run < 5; ++run) {
    Register sums[kChains] = {};
    Register operand = {};
    const std::clock_t start = std::clock();  // CPU time, as the rates are
    for (int k = 0; k < kSteps; ++k) {
#pragma GCC unroll 10
      for (Register& sum : sums) {
        asm volatile("" : "+x"(operand));  // so that nothing is hoisted
        sum = step(sum, operand);
        asm volatile("" : "+x"(sum));
      }
    }
    const double taken = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    best = std::max(best, operations * kSteps * kChains / taken);
  }
  return best;
}

// NOLINTEND(modernize-avoid-c-arrays)
#endif

}  // namespace

double measure_peak([[maybe_unused]] Peak peak) {
#if defined(__AVX2__)
  using Floats = float __attribute__((vector_size(32)));
  using Words = long long __attribute__((vector_size(32)));
  // NOLINTBEGIN(portability-simd-intrinsics)
  if (peak == Peak::int16) {
    return rate_of<Words>(64, [](Words sum, Words x) -> Words {
      const Words product = _mm256_madd_epi16(_mm256_add_epi16(x, x), _mm256_add_epi8(x, x));
      return _mm256_add_epi32(sum, product);
    });
  }
  // NOLINTEND(portability-simd-intrinsics)
  return rate_of<Floats>(peak == Peak::float32 ? 16 : 8,
                         [](Floats sum, Floats x) -> Floats { return _mm256_fmadd_ps(x, x, sum); });
#else
  return kInfinity;  // no share is reported
#endif
}

}  // namespace randnet::micro
