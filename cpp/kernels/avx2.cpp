// Kernels for AVX2 with FMA.
//
// There is none for bytes. vpmaddubsw saturates on 8-bit levels unless the signs are moved to one
// side first, and it needs a vpmaddwd to widen: four instructions for 32 products, as here.
#define RANDNET_VECTOR_BYTES 32
#include "kernels/generic/integer_product.hpp"
#include "kernels/generic/vector_kernels.hpp"
#include "kernels/x86.hpp"

namespace randnet {
namespace {

struct Pairs {
  static constexpr Scheme kScheme = Scheme::winograd;
  // 8 sums, 4 loads, 2 spread words and 2 temporaries fill the 16 registers.
  static constexpr int kRows = 4, kVectors = 2;

  static Words dot(Words sums, Words a, Words b) {
    sums += bits_as<Words>(_mm256_madd_epi16(bits_as<__m256i>(a), bits_as<__m256i>(b)));
    RANDNET_KEEP_IN_REGISTER(sums);
    return sums;
  }
};

}  // namespace

constinit const VectorKernels kAvx2Vectors = kVectorKernels;
constinit const IntegerKernels kAvx2Integers{kProducts<Pairs>, {}, true};

}  // namespace randnet
