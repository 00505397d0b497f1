// This asks the CPU itself. __builtin_cpu_supports depends on a start-up routine that not every
// toolchain runs, and then reports no features at all.
#include "kernels/cpu.hpp"

#include "kernels/table.hpp"

#if defined(__linux__)
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>
#elif defined(__APPLE__)
#include <sys/sysctl.h>
#elif defined(_WIN32) && defined(__aarch64__)
#include <windows.h>
#endif

namespace randnet {
namespace {

#if defined(__x86_64__)
struct Registers {
  std::uint32_t eax, ebx, ecx, edx;
};

Registers cpuid(std::uint32_t leaf, std::uint32_t subleaf = 0) {
  Registers out{};
  asm("cpuid"
      : "=a"(out.eax), "=b"(out.ebx), "=c"(out.ecx), "=d"(out.edx)
      : "a"(leaf), "c"(subleaf));
  return out;
}

// XCR0: the kinds of register that the operating system saves when it switches threads.
std::uint32_t saved_states() {
  std::uint32_t low = 0, high = 0;
  asm volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
}

template <class... Positions>
bool has_bits(std::uint64_t word, Positions... positions) {
  return (((word >> positions & 1U) != 0) && ...);
}

// Bits of CPUID's leaves and of XCR0, from volume 1 of Intel's manual.
constexpr int kFma = 12, kOsXsave = 27, kAvx = 28;                   // leaf 1, ecx
constexpr int kAvx2 = 5, kF = 16, kDq = 17, kBw = 30, kVl = 31;      // leaf 7, ebx
constexpr int kVnni = 11;                                            // leaf 7, ecx
constexpr int kAmxTile = 24, kAmxInt8 = 25;                          // leaf 7, edx
constexpr int kAvxVnni = 4;                                          // leaf 7.1, eax
constexpr int kXmm = 1, kYmm = 2, kTileShapes = 17, kTileData = 18;  // XCR0

bool saves_avx512() {
#if defined(__APPLE__)
  // XCR0 shows it only after a thread's first use.
  int value = 0;
  std::size_t size = sizeof value;
  return sysctlbyname("hw.optional.avx512f", &value, &size, nullptr, 0) == 0 && value != 0;
#else
  constexpr int kMasks = 5, kZmmUpperHalves = 6, kZmm16To31 = 7;
  return has_bits(saved_states(), kMasks, kZmmUpperHalves, kZmm16To31);
#endif
}

bool saves_tiles() {
#if defined(__linux__)
  constexpr long kGetSupportedStates = 0x1021;  // from asm/prctl.h, which older headers lack
  std::uint64_t states = 0;
  return syscall(SYS_arch_prctl, kGetSupportedStates, &states) == 0 &&
         has_bits(states, kTileShapes, kTileData);
#else
  return has_bits(saved_states(), kTileShapes, kTileData);
#endif
}
#endif

}  // namespace

CpuFeatures cpu_features() {
  CpuFeatures cpu{};
#if defined(__x86_64__)
  if (cpuid(0).eax < 7 || !has_bits(cpuid(1).ecx, kFma, kOsXsave, kAvx)) return cpu;
  const Registers leaf = cpuid(7);
  cpu.avx2 = has_bits(leaf.ebx, kAvx2) && has_bits(saved_states(), kXmm, kYmm);
  cpu.avx_vnni = cpu.avx2 && leaf.eax >= 1 && has_bits(cpuid(7, 1).eax, kAvxVnni);
  cpu.avx512 = cpu.avx2 && has_bits(leaf.ebx, kF, kDq, kBw, kVl) && saves_avx512();
  cpu.avx512_vnni = cpu.avx512 && has_bits(leaf.ecx, kVnni);
  cpu.amx = cpu.avx512_vnni && has_bits(leaf.edx, kAmxTile, kAmxInt8) && saves_tiles();
#elif defined(__aarch64__) && defined(__linux__)
  cpu.neon = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
  constexpr unsigned long kI8mm = 1UL << 13U;  // from asm/hwcap.h, which older headers lack
  cpu.i8mm = cpu.neon && (getauxval(AT_HWCAP2) & kI8mm) != 0;
#elif defined(__aarch64__) && defined(__APPLE__)
  cpu.neon = true;  // from the M1 on
#elif defined(__aarch64__) && defined(_WIN32)
  cpu.neon = IsProcessorFeaturePresent(PF_ARM_V82_DP_INSTRUCTIONS_AVAILABLE) != 0;
#endif
  return cpu;
}

bool request_tiles() {
#if defined(__x86_64__) && defined(__linux__)
  constexpr long kRequestState = 0x1023;
  static const bool granted = syscall(SYS_arch_prctl, kRequestState, long{kTileData}) == 0;
  return granted;
#else
  return true;  // Windows grants them on their first use
#endif
}

}  // namespace randnet
