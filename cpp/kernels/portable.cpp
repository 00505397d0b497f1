// Kernels for any CPU, without intrinsics. The vector types become SSE2 on x86 and NEON on Arm.
#define RANDNET_VECTOR_BYTES 16
#include "kernels/generic/integer_product.hpp"
#include "kernels/generic/vector_kernels.hpp"

namespace randnet {
namespace {

struct Pairs {
  static constexpr Scheme kScheme = Scheme::winograd;
  static constexpr int kRows = 4, kVectors = 1;

  static Words dot(Words sums, Words a, Words b) {
    const auto high = [](Words pairs) {
      return bits_as<Words>(bits_as<Lanes<std::int32_t>>(pairs) >> 16);
    };
    return sums + high(a) * high(b) + high(a << 16U) * high(b << 16U);
  }
};

}  // namespace

constinit const VectorKernels kPortableVectors = kVectorKernels;
constinit const IntegerKernels kPortableIntegers{kProducts<Pairs>, {}, false};

}  // namespace randnet
