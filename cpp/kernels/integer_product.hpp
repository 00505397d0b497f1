// Exact inner products of 16-bit integer vectors, sixteen by sixteen at a time.
//
// The AVX2 kernel uses Winograd's 1968 inner product, which trades half of the multiplies for adds:
//
//     a0 b0 + a2 b2 = (a0 + b2)(a2 + b0) - a0 a2 - b0 b2
//
// The last two terms belong to one vector each and are summed once, when it is packed. The count of
// instructions is that of plain multiply-and-add, but most CPUs have more integer adders than
// multipliers. Partial sums may wrap around 2^32; the result is exact whenever it fits an int32.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "support/types.hpp"

namespace randnet {

inline constexpr Index kLanes = 16;
inline constexpr int kLargestPacked = 16383;  // so that the sum of two entries fits 16 bits

// Four consecutive entries of each of 16 vectors, two to a word.
struct alignas(64) Quad {
  std::array<std::uint32_t, kLanes> first;   // entries 0 and 1
  std::array<std::uint32_t, kLanes> second;  // entries 2 and 3
};

using IntegerTile = std::array<std::array<std::int32_t, kLanes>, kLanes>;

// Vectors of one length, in panels of 16, padded with zeros. Entries are whole numbers held in
// floats, no larger than kLargestPacked.
class PackedVectors {
 public:
  void pack_columns(const Eigen::Ref<const RowMatrixOf<float>>& values);
  void pack_rows(const Eigen::Ref<const RowMatrixOf<float>>& values);

  [[nodiscard]] Index panels() const { return panels_; }
  [[nodiscard]] Index quads() const { return quads_; }
  [[nodiscard]] const Quad* panel(Index index) const { return &data_[index * quads_]; }
  [[nodiscard]] const std::uint32_t* self_terms(Index index) const {
    return &self_terms_[index * kLanes];
  }

 private:
  void reshape(Index vectors, Index length);
  void sum_self_terms();

  Index panels_ = 0;
  Index quads_ = 0;
  std::vector<Quad> data_;
  std::vector<std::uint32_t> self_terms_;
};

// out[i][j] = vector i of a's panel . vector j of b's panel. Only the first `rows` of `out` are
// sure to be written.
void integer_product(const PackedVectors& a, Index a_panel, const PackedVectors& b, Index b_panel,
                     IntegerTile& out, Index rows = kLanes);

// The same without intrinsics or Winograd's rearrangement.
void integer_product_portable(const PackedVectors& a, Index a_panel, const PackedVectors& b,
                              Index b_panel, IntegerTile& out, Index rows = kLanes);

}  // namespace randnet
