// Products of bytes for Arm's i8mm, whose one instruction multiplies two pairs of vectors over
// eight entries. Interleaving two steps of a panel makes such pairs.
#define RANDNET_VECTOR_BYTES 16
#include <arm_neon.h>

#include "kernels/generic/product_ends.hpp"

namespace randnet {
namespace {

// The sums of a tile take 24 of the 32 registers.
constexpr Index kTileRows = 8, kTileWidth = 12;
constexpr Index kLeftPairs = kTileRows / 2, kRightPairs = kTileWidth / 2;
static_assert(kTileWidth * kMostSteps <= kScratchWords);

// The two pairs of the four vectors at `words`, over this step and the next.
inline uint32x4x2_t pairs_at(const Word* words) {
  return vzipq_u32(vld1q_u32(words), vld1q_u32(words + kPanelVectors));
}

// Vectors beyond the last panel are replaced by the first ones, and their sums are never read.
template <class T>
void pair_right_vectors(const IntegerProduct<T>& job, Index first) {
  for (Index j = 0; j < kTileWidth; j += 4) {
    const Index vector = first + j < job.out.cols ? first + j : first;
    const Word* words = words_of(job.right.words, job.right.stride, vector);
    for (Index k = 0; k < job.steps; k += 2) {
      const uint32x4x2_t pairs = pairs_at(words + k * kPanelVectors);
      vst1q_u32(job.scratch + k * kTileWidth + 2 * j, pairs.val[0]);
      vst1q_u32(job.scratch + k * kTileWidth + 2 * j + 4, pairs.val[1]);
    }
  }
}

[[gnu::noinline]] void sum_tile(const Word* left, const Word* right, Index steps,
                                Word (*out)[kTileWidth]) {
  int32x4_t sums[kLeftPairs][kRightPairs] = {};
  for (Index k = 0; k < steps; k += 2, left += 2 * kPanelVectors, right += 2 * kTileWidth) {
    const uint32x4x2_t pairs[2] = {pairs_at(left), pairs_at(left + 4)};
#pragma GCC unroll 6
    for (Index j = 0; j < kRightPairs; ++j) {
      const auto b = load<int8x16_t>(right + 4 * j);
#pragma GCC unroll 4
      for (Index i = 0; i < kLeftPairs; ++i) {
        sums[i][j] = vmmlaq_s32(sums[i][j], bits_as<int8x16_t>(pairs[i / 2].val[i % 2]), b);
      }
    }
  }
#pragma GCC unroll 4
  for (Index i = 0; i < kLeftPairs; ++i) {
#pragma GCC unroll 6
    for (Index j = 0; j < kRightPairs; ++j) {
      store(out[2 * i] + 2 * j, vget_low_s32(sums[i][j]));
      store(out[2 * i + 1] + 2 * j, vget_high_s32(sums[i][j]));
    }
  }
}

template <class T>
void multiply_quads(const IntegerProduct<T>& job) {
  if (job.out.rows < kTileRows) return multiply_with(kNeonIntegers.quads, job);
  for (Index left = 0; left < job.out.cols; left += kTileWidth) {
    pair_right_vectors(job, left);
    const Index cols = smaller(kTileWidth, job.out.cols - left);
    const Index end = job.triangular ? smaller(job.out.rows, left + cols) : job.out.rows;
    for (Index top = 0; top < end; top += kTileRows) {
      Word sums[kTileRows][kTileWidth];
      sum_tile(words_of(job.left.words, job.left.stride, top), job.scratch, job.steps, sums);
      write_products(job, top, left, smaller(kTileRows, job.out.rows - top), cols,
                     [&](Index i, Index j) { return load<Sums<T>>(sums[i] + j); });
    }
  }
}

template <class T>
void multiply_pairs(const IntegerProduct<T>& job) {
  multiply_with(kNeonIntegers.pairs, job);
}

}  // namespace

constinit const IntegerKernels kI8mmIntegers{{multiply_pairs<float>, multiply_pairs<double>},
                                             {multiply_quads<float>, multiply_quads<double>},
                                             false};

}  // namespace randnet
