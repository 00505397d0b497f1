// What the CPU can run, and its operating system lets it.
#pragma once

namespace randnet {

// Each stands for every feature that CMakeLists.txt allows the kernels of that name.
struct CpuFeatures {
  bool avx2, avx_vnni, avx512, avx512_vnni, amx, neon, i8mm;
};

CpuFeatures cpu_features();

}  // namespace randnet
