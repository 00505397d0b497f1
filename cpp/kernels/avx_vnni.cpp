// Integer products for AVX-VNNI, which has the instructions of AVX-512 VNNI on 16 registers of 256
// bits.
#define RANDNET_VECTOR_BYTES 32
#include "kernels/generic/integer_product.hpp"
#include "kernels/x86.hpp"

namespace randnet {
namespace {

template <int PerWord>
struct Vnni {
  static constexpr Scheme kScheme = PerWord == 4 ? Scheme::offset : Scheme::plain;
  static constexpr int kRows = 4, kVectors = 3;

  static Words dot(Words sums, Words a, Words b) {
    const auto in = [](Words words) { return bits_as<__m256i>(words); };
    sums = bits_as<Words>(PerWord == 4 ? _mm256_dpbusd_epi32(in(sums), in(a), in(b))
                                       : _mm256_dpwssd_epi32(in(sums), in(a), in(b)));
    RANDNET_KEEP_IN_REGISTER(sums);
    return sums;
  }
};

}  // namespace

constinit const IntegerKernels kAvxVnniIntegers{kProducts<Vnni<2>>, kProducts<Vnni<4>>, true};

}  // namespace randnet
