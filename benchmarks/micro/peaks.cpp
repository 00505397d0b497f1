#include <algorithm>
#include <ctime>
#include <string_view>

#include "kernels/tiles.hpp"
#include "micro.hpp"

namespace randnet::micro {

#if defined(__x86_64__)
namespace {

constexpr int kSteps = 400'000;
constexpr int kChains = 12;  // enough independent sums to hide the latency

// One step on every chain; \i is the chain's register. As assembly it needs no compiler flags.
#define RANDNET_STEP(instructions)                                                             \
  [] {                                                                                         \
    asm volatile(".irp i,0,1,2,3,4,5,6,7,8,9,10,11\n" instructions "\n.endr" ::                \
                     : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", \
                       "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");          \
  }

// The best of a few rates.
template <class Step>
double rate_of(double operations, const Step& step) {
  double best = 0;
  for (int run = 0; run < 5; ++run) {
    const std::clock_t start = std::clock();  // CPU time, as the rates are
    RANDNET_STEP("vzeroall")();
    for (int k = 0; k < kSteps; ++k) step();
    RANDNET_STEP("vzeroall")();
    const double taken = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    best = std::max(best, operations * kSteps * kChains / taken);
  }
  return best;
}

// A step is kChains products of two tiles, into four tiles of sums.
double tile_peak() {
  if (!request_tiles()) return kInfinity;
  [[maybe_unused]] const TilesInUse in_use;
  return rate_of(2.0 * kTileWords * 4 * kTileRows, [] {
    asm volatile(".irp i,0,1,2,3,0,1,2,3,0,1,2,3\n tdpbssd %%tmm4, %%tmm5, %%tmm\\i\n .endr" : :);
  });
}

}  // namespace

// One register width's loops. VNNI's instructions take `prefix`.
#define RANDNET_PEAK(bytes, r, prefix)                                                           \
  !is_integer(precision) ? rate_of((bytes) / (precision == Precision::float32 ? 2.0 : 4.0),      \
                                   RANDNET_STEP("vfmadd231ps %%" r "15, %%" r "15, %%" r "\\i")) \
  : name == "v3" || name == "v4"                                                                 \
      ? rate_of(2 * (bytes), RANDNET_STEP("vpaddw %%" r "15, %%" r "14, %%" r "12\n"             \
                                          "vpaddw %%" r "14, %%" r "15, %%" r "13\n"             \
                                          "vpmaddwd %%" r "12, %%" r "13, %%" r "13\n"           \
                                          "vpaddd %%" r "13, %%" r "\\i, %%" r "\\i"))           \
      : rate_of((precision == Precision::int8 ? 2 : 1) * (bytes),                                \
                RANDNET_STEP(prefix "vpdpbusd %%" r "15, %%" r "15, %%" r "\\i"))

double measure_peak(Precision precision) {
  const std::string_view name = instruction_set().name;
  if (name == "v4-amx" && precision == Precision::int8) return tile_peak();
  if (name.starts_with("v4")) return RANDNET_PEAK(64, "zmm", "");
  if (name.starts_with("v3")) return RANDNET_PEAK(32, "ymm", "%{vex%} ");
  return kInfinity;
}
#else
double measure_peak(Precision /*precision*/) { return kInfinity; }
#endif

}  // namespace randnet::micro
