// Integer products for NEON with dot products. The portable vector kernels are NEON already.
#define RANDNET_VECTOR_BYTES 16
#include <arm_neon.h>

#include "kernels/generic/integer_product.hpp"

namespace randnet {
namespace {

// A widening multiply does four products, no more than a float's.
struct Pairs {
  static constexpr Scheme kScheme = Scheme::plain;
  static constexpr int kRows = 4, kVectors = 4;

  static Words dot(Words sums, Words a, Words b) {
    const auto low = [](Words pairs) { return vmovn_s32(bits_as<int32x4_t>(pairs)); };
    const auto high = [](Words pairs) { return vshrn_n_s32(bits_as<int32x4_t>(pairs), 16); };
    const int32x4_t half = vmlal_s16(bits_as<int32x4_t>(sums), low(a), low(b));
    return bits_as<Words>(vmlal_s16(half, high(a), high(b)));
  }
};

struct Quads {
  static constexpr Scheme kScheme = Scheme::plain;
  static constexpr int kRows = 4, kVectors = 4;

  static Words dot(Words sums, Words a, Words b) {
    return bits_as<Words>(
        vdotq_s32(bits_as<int32x4_t>(sums), bits_as<int8x16_t>(a), bits_as<int8x16_t>(b)));
  }
};

}  // namespace

constinit const IntegerKernels kNeonIntegers{kProducts<Pairs>, kProducts<Quads>, false};

}  // namespace randnet
