#include "kernels/dispatch.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#endif
#if defined(__linux__)
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif

namespace randnet {

#if defined(__x86_64__) && defined(__linux__)
// From the kernel's asm/prctl.h and its numbering of saved states, which older headers lack.
constexpr long kGetSupportedStates = 0x1021, kRequestState = 0x1023, kTileData = 18;

bool request_tiles() {
  static const bool granted = syscall(SYS_arch_prctl, kRequestState, kTileData) == 0;
  return granted;
}

static bool has_byte_tiles() {
  constexpr unsigned kTileAndInt8 = 3U << 24U;
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  std::uint64_t states = 0;
  return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) != 0 &&
         (edx & kTileAndInt8) == kTileAndInt8 &&
         syscall(SYS_arch_prctl, kGetSupportedStates, &states) == 0 &&
         (states >> kTileData & 1) != 0;
}
#else
bool request_tiles() { return false; }
[[maybe_unused]] static bool has_byte_tiles() { return false; }
#endif

namespace {

// Each condition names every feature that CMakeLists.txt allows the set's file.
void add_tuned_sets([[maybe_unused]] std::vector<InstructionSet>& sets) {
#if defined(__x86_64__)
  // The builtin also checks that the operating system saves the wide registers.
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return;
  sets.push_back({"v3", "AVX2", &kAvx2Vectors, &kAvx2Integers});
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  if (avx512) sets.push_back({"v4", "AVX-512", &kAvx512Vectors, &kAvx512Integers});
  // Clang's builtin learned of AVX-VNNI years after its intrinsics did.
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  if (__get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) != 0 && (eax & bit_AVXVNNI) != 0) {
    sets.push_back({"v3-vnni", "AVX-VNNI", &kAvx2Vectors, &kAvxVnniIntegers});
  }
  if (avx512 && __builtin_cpu_supports("avx512vnni")) {
    sets.push_back({"v4-vnni", "AVX-512 VNNI", &kAvx512Vectors, &kAvx512VnniIntegers});
    if (has_byte_tiles()) sets.push_back({"v4-amx", "AMX", &kAvx512Vectors, &kAmxIntegers});
  }
#elif defined(__aarch64__)
#if defined(__linux__)
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) == 0) return;
#elif !defined(__ARM_FEATURE_DOTPROD)  // Apple's compiler may assume it
  return;
#endif
  sets.push_back({"neon", "NEON with dot products", &kPortableVectors, &kNeonIntegers});
#endif
}

InstructionSet& chosen_set() {
  static InstructionSet set = usable_instruction_sets().back();
  return set;
}

}  // namespace

std::vector<InstructionSet> usable_instruction_sets() {
  std::vector<InstructionSet> sets{{"baseline", "portable", &kPortableVectors, &kPortableIntegers}};
  add_tuned_sets(sets);
  return sets;
}

const InstructionSet& instruction_set() { return chosen_set(); }

bool use_instruction_set(const std::string& name) {
  for (const InstructionSet& set : usable_instruction_sets()) {
    if (name != set.name) continue;
    chosen_set() = set;
    return true;
  }
  return false;
}

}  // namespace randnet
