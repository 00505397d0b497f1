// Integer products for AVX-512 VNNI.
#define RANDNET_VECTOR_BYTES 64
#include "kernels/generic/integer_product.hpp"
#include "kernels/x86.hpp"

namespace randnet {
namespace {

template <int PerWord>
struct Vnni {
  static constexpr Scheme kScheme = PerWord == 4 ? Scheme::offset : Scheme::plain;
  static constexpr int kRows = 8, kVectors = 3;

  static Words dot(Words sums, Words a, Words b) {
#if defined(RANDNET_SIMDE)
    const auto in = [](Words words) { return bits_as<__m512i>(words); };
    sums = bits_as<Words>(PerWord == 4 ? _mm512_dpbusd_epi32(in(sums), in(a), in(b))
                                       : _mm512_dpwssd_epi32(in(sums), in(a), in(b)));
#else
    // Around the intrinsics, GCC 12 copies the sums between registers at every step.
    if constexpr (PerWord == 4) {
      asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    } else {
      asm("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    }
#endif
    return sums;
  }
};

}  // namespace

constinit const IntegerKernels kAvx512VnniIntegers{kProducts<Vnni<2>>, kProducts<Vnni<4>>, true};

}  // namespace randnet
