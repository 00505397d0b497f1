// The hash of a word, for the kernels' vectors and for single words alike.
#pragma once

#include <cstdint>

namespace randnet {

inline constexpr std::uint64_t kGoldenGamma = 0x9e3779b97f4a7c15ULL;

// The SplitMix64 finaliser: a bijection in which every input bit affects every output bit. It is
// always inlined, so that the linker never sees it; see table.hpp.
template <class Words>
[[gnu::always_inline]] constexpr Words mix_each(Words x) {
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9ULL;
  x = (x ^ (x >> 27U)) * 0x94d049bb133111ebULL;
  return x ^ (x >> 31U);
}

// What a row's nonzero entry adds to its key. The salt is (seed + column) * kGoldenGamma. Saved
// models hold these keys, so the function must never change.
template <class Words>
[[gnu::always_inline]] constexpr Words hash_entries(Words bits, Words salts) {
  return mix_each(mix_each(bits) + salts);
}

}  // namespace randnet
