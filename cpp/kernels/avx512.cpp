// Kernels for AVX-512 without VNNI.
#define RANDNET_VECTOR_BYTES 64
#include "kernels/generic/integer_product.hpp"
#include "kernels/generic/vector_kernels.hpp"
#include "kernels/x86.hpp"

namespace randnet {
namespace {

struct Pairs {
  static constexpr Scheme kScheme = Scheme::winograd;
  static constexpr int kRows = 8, kVectors = 2;

  static Words dot(Words sums, Words a, Words b) {
    sums += bits_as<Words>(_mm512_madd_epi16(bits_as<__m512i>(a), bits_as<__m512i>(b)));
    RANDNET_KEEP_IN_REGISTER(sums);
    return sums;
  }
};

}  // namespace

constinit const VectorKernels kAvx512Vectors = kVectorKernels;
constinit const IntegerKernels kAvx512Integers{kProducts<Pairs>, {}, true};

}  // namespace randnet
