#include "kernels/integer_product.hpp"

#include <algorithm>

#if defined(__AVX2__)
#include <immintrin.h>
#endif

namespace randnet {
namespace {

std::uint32_t pair_of(float low, float high) {
  return (static_cast<std::uint32_t>(static_cast<std::int32_t>(low)) & 0xffffU) |
         (static_cast<std::uint32_t>(static_cast<std::int32_t>(high)) << 16U);
}

std::uint32_t pair_product(std::uint32_t a, std::uint32_t b) {
  const auto low = [](std::uint32_t pair) { return static_cast<std::int32_t>(pair << 16U) >> 16; };
  const auto high = [](std::uint32_t pair) { return static_cast<std::int32_t>(pair) >> 16; };
  return static_cast<std::uint32_t>(low(a) * low(b) + high(a) * high(b));
}

}  // namespace

void PackedVectors::reshape(Index vectors, Index length) {
  panels_ = ceil_div(vectors, kLanes);
  quads_ = ceil_div(length, 4);
  data_.resize(panels_ * quads_);
  if (vectors % kLanes != 0) std::fill(data_.end() - quads_, data_.end(), Quad{});
}

void PackedVectors::sum_self_terms() {
  self_terms_.resize(panels_ * kLanes);
  for (Index index = 0; index < panels_; ++index) {
    std::array<std::uint32_t, kLanes> sums{};
    for (const Quad* quad = panel(index); quad != panel(index) + quads_; ++quad) {
      for (Index i = 0; i < kLanes; ++i) sums[i] += pair_product(quad->first[i], quad->second[i]);
    }
    std::copy(sums.begin(), sums.end(), &self_terms_[index * kLanes]);
  }
}

void PackedVectors::pack_columns(const Eigen::Ref<const RowMatrixOf<float>>& values) {
  reshape(values.cols(), values.rows());
  const std::vector<float> padding(values.cols());
  for (Index k = 0; k < quads_; ++k) {
    const auto row = [&](Index i) {
      return 4 * k + i < values.rows() ? values.row(4 * k + i).data() : padding.data();
    };
    const std::array<const float*, 4> rows{row(0), row(1), row(2), row(3)};
    const auto pack = [&](Index index, Index lanes) {
      Quad& quad = data_[index * quads_ + k];
      for (Index i = 0, j = index * kLanes; i < lanes; ++i, ++j) {
        quad.first[i] = pair_of(rows[0][j], rows[1][j]);
        quad.second[i] = pair_of(rows[2][j], rows[3][j]);
      }
    };
    const Index whole = values.cols() / kLanes;
    for (Index index = 0; index < whole; ++index) pack(index, kLanes);
    if (whole < panels_) pack(whole, values.cols() % kLanes);
  }
  sum_self_terms();
}

void PackedVectors::pack_rows(const Eigen::Ref<const RowMatrixOf<float>>& values) {
  reshape(values.rows(), values.cols());
  std::vector<float> padded(4 * quads_);
  for (Index i = 0; i < values.rows(); ++i) {
    std::copy_n(values.row(i).data(), values.cols(), padded.begin());
    Quad* quads = &data_[i / kLanes * quads_];
    for (Index k = 0; k < quads_; ++k) {
      quads[k].first[i % kLanes] = pair_of(padded[4 * k], padded[4 * k + 1]);
      quads[k].second[i % kLanes] = pair_of(padded[4 * k + 2], padded[4 * k + 3]);
    }
  }
  sum_self_terms();
}

void integer_product_portable(const PackedVectors& a, Index a_panel, const PackedVectors& b,
                              Index b_panel, IntegerTile& out, Index rows) {
  const Quad* left = a.panel(a_panel);
  const Quad* right = b.panel(b_panel);
  for (Index i = 0; i < rows; ++i) {
    std::array<std::uint32_t, kLanes> sums{};
    for (Index k = 0; k < a.quads(); ++k) {
      for (Index j = 0; j < kLanes; ++j) {
        sums[j] += pair_product(left[k].first[i], right[k].first[j]) +
                   pair_product(left[k].second[i], right[k].second[j]);
      }
    }
    for (Index j = 0; j < kLanes; ++j) out[i][j] = static_cast<std::int32_t>(sums[j]);
  }
}

#if defined(__AVX2__)

// NOLINTBEGIN(portability-simd-intrinsics, modernize-avoid-c-arrays)
void integer_product(const PackedVectors& a, Index a_panel, const PackedVectors& b, Index b_panel,
                     IntegerTile& out, Index rows) {
  // 8 sums, 4 loads, 2 broadcasts and 2 temporaries fill the 16 registers.
  constexpr Index kRows = 4;
  const auto load = [](const std::uint32_t* words) {
    return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(words));
  };
  const auto spread = [](std::uint32_t word) { return _mm256_set1_epi32(static_cast<int>(word)); };
  const Quad* const end = b.panel(b_panel) + b.quads();
  for (Index top = 0; top < rows; top += kRows) {
    __m256i sums[kRows][2] = {};
    const Quad* left = a.panel(a_panel);
    for (const Quad* right = b.panel(b_panel); right != end; ++left, ++right) {
      const __m256i first[2] = {load(right->first.data()), load(&right->first[8])};
      const __m256i second[2] = {load(right->second.data()), load(&right->second[8])};
#pragma GCC unroll 4
      for (Index i = 0; i < kRows; ++i) {
        const __m256i own_first = spread(left->first[top + i]);
        const __m256i own_second = spread(left->second[top + i]);
#pragma GCC unroll 2
        for (Index half = 0; half < 2; ++half) {
          const __m256i product = _mm256_madd_epi16(_mm256_add_epi16(own_first, second[half]),
                                                    _mm256_add_epi16(own_second, first[half]));
          sums[i][half] = _mm256_add_epi32(sums[i][half], product);
#if defined(__GNUC__)
          asm volatile("" : "+x"(sums[i][half]));  // or GCC reorders the sums and spills them
#endif
        }
      }
    }
#pragma GCC unroll 8
    for (Index part = 0; part < 2 * kRows; ++part) {
      const Index i = part / 2;
      const Index half = part % 2;
      const __m256i self_terms = _mm256_add_epi32(spread(a.self_terms(a_panel)[top + i]),
                                                  load(b.self_terms(b_panel) + 8 * half));
      _mm256_storeu_si256(reinterpret_cast<__m256i*>(&out[top + i][8 * half]),
                          _mm256_sub_epi32(sums[i][half], self_terms));
    }
  }
}
// NOLINTEND(portability-simd-intrinsics, modernize-avoid-c-arrays)

#else

void integer_product(const PackedVectors& a, Index a_panel, const PackedVectors& b, Index b_panel,
                     IntegerTile& out, Index rows) {
  integer_product_portable(a, a_panel, b, b_panel, out, rows);
}

#endif

}  // namespace randnet
