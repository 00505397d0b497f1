#include "kernels/dispatch.hpp"

#include "kernels/cpu.hpp"

namespace randnet {
namespace {

void add_tuned_sets([[maybe_unused]] std::vector<InstructionSet>& sets) {
  [[maybe_unused]] const CpuFeatures cpu = cpu_features();
#if defined(__x86_64__)
  if (cpu.avx2) sets.push_back({"v3", "AVX2", &kAvx2Vectors, &kAvx2Integers});
  if (cpu.avx512) sets.push_back({"v4", "AVX-512", &kAvx512Vectors, &kAvx512Integers});
  if (cpu.avx_vnni) sets.push_back({"v3-vnni", "AVX-VNNI", &kAvx2Vectors, &kAvxVnniIntegers});
  if (cpu.avx512_vnni) {
    sets.push_back({"v4-vnni", "AVX-512 VNNI", &kAvx512Vectors, &kAvx512VnniIntegers});
  }
  if (cpu.amx) sets.push_back({"v4-amx", "AMX", &kAvx512Vectors, &kAmxIntegers});
#elif defined(__aarch64__)
  if (cpu.neon)
    sets.push_back({"neon", "NEON with dot products", &kPortableVectors, &kNeonIntegers});
#if defined(__linux__)
  if (cpu.i8mm) sets.push_back({"neon-i8mm", "NEON with i8mm", &kPortableVectors, &kI8mmIntegers});
#endif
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
