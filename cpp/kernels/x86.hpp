// The x86 intrinsics or, so that any host can test every kernel, SIMDe's portable copies of them.
#pragma once

#if defined(RANDNET_SIMDE)
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#define RANDNET_KEEP_IN_REGISTER(value)
#else
#include <immintrin.h>
// Without this, GCC reorders or copies a tile's sums, which halves the rate.
#define RANDNET_KEEP_IN_REGISTER(value) asm("" : "+v"(value))
#endif
