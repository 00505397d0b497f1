// Products of bytes for AMX, whose one instruction multiplies two tiles of 16 x 16 words. A panel's
// steps already are right tiles. Left tiles are their transposes, which are made here.
#define RANDNET_VECTOR_BYTES 64
#include "kernels/generic/product_ends.hpp"
#include "kernels/tiles.hpp"
#include "kernels/x86.hpp"

namespace randnet {
namespace {

// With less, most of a tile would be padding.
constexpr Index kFewestRows = 8;

static_assert(kSquareSide * kMostSteps <= kScratchWords);

// The words of a and b in turn, from word `first` of each on.
inline Words interleave(Words a, Words b, Word first) {
  const auto in = [](Words words) { return bits_as<__m512i>(words); };
  const Words order{0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
  return bits_as<Words>(_mm512_permutex2var_epi32(in(a), in(order + first), in(b)));
}

[[gnu::always_inline]] inline void transpose(Words (&rows)[kTileRows]) {
#pragma GCC unroll 4
  for (int round = 0; round < 4; ++round) {
    Words mixed[kTileRows];
#pragma GCC unroll 8
    for (Index i = 0; i < kTileRows / 2; ++i) {
      const Words a = rows[i], b = rows[i + kTileRows / 2];
      mixed[2 * i] = interleave(a, b, 0);
      mixed[2 * i + 1] = interleave(a, b, kTileRows / 2);
    }
#pragma GCC unroll 16
    for (Index i = 0; i < kTileRows; ++i) rows[i] = mixed[i];
  }
}

// The last tile ends where the panel does, so that nothing is read beyond it. The steps that it
// shares with the tile before are zero on the left.
Index tile_start(Index first, Index steps) { return smaller(first, steps - kTileRows); }

void make_left_tiles(const Word* panel, Index steps, Word* tiles) {
  for (Index first = 0; first < steps; first += kTileRows, tiles += 2 * kTileWords) {
    const Index start = tile_start(first, steps);
    Words rows[kTileRows];
#pragma GCC unroll 16
    for (Index k = 0; k < kTileRows; ++k) {
      rows[k] = start + k < first ? Words{} : load<Words>(panel + (start + k) * kPanelVectors);
    }
    transpose(rows);
#pragma GCC unroll 16
    for (Index i = 0; i < kTileRows; ++i) store(tiles + i * kTileRows, rows[i]);
  }
}

// Of the two panels from a vector on. Where the second is missing, the first stands in for it.
template <class T>
const Word* panel_of(const Panels<T>& side, Index vectors, Index first, Index which) {
  const Index vector = first + which * kPanelVectors;
  return words_of(side.words, side.stride, vector < vectors ? vector : first);
}

template <class T>
void multiply_square(const IntegerProduct<T>& job, Index top, Index left) {
  const Strided<T> out = job.out;
  const Word* first_panel = panel_of(job.right, out.cols, left, 0);
  const Word* second_panel = panel_of(job.right, out.cols, left, 1);
  const Index steps = job.steps;
  const Word* tiles = job.scratch;
  const Index rows = smaller(kSquareSide, out.rows - top);
  // The output is fetched bit by bit, while the tiles are multiplied.
  const Index rows_to_fetch = round_up(rows * kTileRows, steps) / steps;
  Square square;
  for (Index first = 0, i = 0; first < steps; first += kTileRows, tiles += 2 * kTileWords) {
    const Index at = tile_start(first, steps) * kPanelVectors;
    square.add_products(tiles, first_panel + at, second_panel + at);
    for (const Index end = smaller(i + rows_to_fetch, rows); i < end; ++i) {
      for (Index j = 0; j < kSquareSide; j += 64 / sizeof(T)) {
        fetch_to_write(out.data + (top + i) * out.stride + smaller(left + j, out.cols - 1));
      }
    }
  }
  alignas(Words) TileSums sums;
  square.store(sums);
  write_products(job, top, left, rows, smaller(kSquareSide, out.cols - left),
                 [&](Index i, Index j) { return load<Sums<T>>(sums[i] + j); });
}

template <class T>
void multiply_pairs(const IntegerProduct<T>& job) {
  multiply_with(kAvx512VnniIntegers.pairs, job);
}

template <class T>
void multiply_quads(const IntegerProduct<T>& job) {
  if (job.out.rows < kFewestRows || job.steps < kTileRows || !TilesInUse::is_allowed()) {
    return multiply_with(kAvx512VnniIntegers.quads, job);
  }
  [[maybe_unused]] const TilesInUse in_use;
  for (Index top = 0; top < job.out.rows; top += kSquareSide) {
    for (Index which = 0; which < 2; ++which) {
      make_left_tiles(panel_of(job.left, job.out.rows, top, which), job.steps,
                      job.scratch + which * kTileWords);
    }
    for (Index left = job.triangular ? top : 0; left < job.out.cols; left += kSquareSide) {
      multiply_square(job, top, left);
    }
  }
}

}  // namespace

constinit const IntegerKernels kAmxIntegers{{multiply_pairs<float>, multiply_pairs<double>},
                                            {multiply_quads<float>, multiply_quads<double>},
                                            true};

}  // namespace randnet
