// The x86 intrinsics or, so that any host can test every kernel, SIMDe's portable copies of them.
#pragma once

#if defined(RANDNET_SIMDE)
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#undef _mm512_madd_epi16  // SIMDe 0.7.4 gives this alias the wrong arguments
#define _mm512_madd_epi16 simde_mm512_madd_epi16
#define RANDNET_KEEP_IN_REGISTER(value)
#else
#include <immintrin.h>
// Without this, GCC reorders or copies a tile's sums, which halves the rate.
#define RANDNET_KEEP_IN_REGISTER(value) asm("" : "+v"(value))
#endif
