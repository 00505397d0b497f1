// AMX's tile registers or, so that any host can test their kernel, plain loops that do the same.
#pragma once

#include "kernels/table.hpp"

// NOLINTBEGIN(modernize-avoid-c-arrays): see the top of table.hpp
namespace randnet {
namespace {

constexpr Index kTileRows = 16, kTileWords = kTileRows * kTileRows;
// Two left tiles by two right ones, and their four tiles of sums, fill the eight registers.
constexpr Index kSquareSide = 2 * kTileRows;
using TileSums = std::int32_t[kSquareSide][kSquareSide];

#if defined(RANDNET_SIMDE)
struct TilesInUse {
  static bool is_allowed() { return true; }
};

struct Square {
  void add_products(const Word* left, const Word* first, const Word* second) {
    const auto* rows = reinterpret_cast<const std::int8_t (*)[4 * kTileRows]>(left);
    for (Index j = 0; j < kSquareSide; ++j) {
      const auto* steps =
          reinterpret_cast<const std::int8_t (*)[kTileRows][4]>(j < kTileRows ? first : second);
      for (Index i = 0; i < kSquareSide; ++i) {
        for (Index k = 0; k < 4 * kTileRows; ++k) {
          held[i][j] += rows[i][k] * steps[k / 4][j % kTileRows][k % 4];
        }
      }
    }
  }

  void store(TileSums& sums) { __builtin_memcpy(sums, held, sizeof sums); }

  TileSums held = {};
};
#else
// Other libraries shape the registers in their own way, so every product sets them up anew.
struct TilesInUse {
  static bool is_allowed() { return request_tiles(); }

  TilesInUse() {
    static constexpr struct {
      std::uint8_t palette[16];
      std::uint16_t bytes[16];
      std::uint8_t rows[16];
    } kShapes{{1}, {64, 64, 64, 64, 64, 64, 64, 64}, {16, 16, 16, 16, 16, 16, 16, 16}};
    asm volatile("ldtilecfg %0" : : "m"(kShapes));
  }
  ~TilesInUse() { asm volatile("tilerelease"); }
};

// It is assembly because GCC's intrinsics do not tell the compiler that they read memory.
struct Square {
  Square() { asm volatile(".irp i,0,1,2,3\n tilezero %%tmm\\i\n .endr" : :); }

  // The two left tiles follow each other. The right ones pass once, and so are kept out of L1.
  void add_products(const Word* left, const Word* first, const Word* second) {
    asm volatile(
        "tileloadd (%0,%3), %%tmm4\n"
        "tileloaddt1 (%1,%3), %%tmm6\n"
        "tdpbssd %%tmm6, %%tmm4, %%tmm0\n"
        "tileloaddt1 (%2,%3), %%tmm7\n"
        "tdpbssd %%tmm7, %%tmm4, %%tmm1\n"
        "tileloadd 1024(%0,%3), %%tmm5\n"
        "tdpbssd %%tmm6, %%tmm5, %%tmm2\n"
        "tdpbssd %%tmm7, %%tmm5, %%tmm3"
        :
        : "r"(left), "r"(first), "r"(second), "r"(Index{64})
        : "memory");
  }

  void store(TileSums& sums) {
    asm volatile(
        "tilestored %%tmm0, (%1,%2)\n"
        "tilestored %%tmm1, 64(%1,%2)\n"
        "tilestored %%tmm2, 2048(%1,%2)\n"
        "tilestored %%tmm3, 2112(%1,%2)"
        : "=m"(sums)
        : "r"(sums), "r"(Index{sizeof sums[0]}));
  }
};
#endif

}  // namespace
}  // namespace randnet
// NOLINTEND(modernize-avoid-c-arrays)
