// Exact integer products, built around the one instruction that an instruction set supplies:
//
//     struct Instruction {
//       static constexpr Scheme kScheme;
//       static constexpr int kRows, kVectors;  // the tile of sums that fits the registers
//       static Words dot(Words sums, Words a, Words b);  // sums + <a, b> within each word
//     };
//
// A tile spreads one word of each of its left vectors over a register, and loads the right vectors
// side by side. Both sides have one layout, so a Gram matrix needs its features packed only once.
#pragma once

#include "kernels/generic/product_ends.hpp"

namespace randnet {
namespace {

constexpr Index kWords = kLanes<Word>;

template <class Instruction>
constexpr Index kTileWidth = Instruction::kVectors * kWords;

enum class Scheme {
  plain,
  // The instruction takes `a` as unsigned bytes. The right side gets 128 added, and 128 times the
  // sum of the left vector comes off again.
  offset,
  // Winograd's 1968 inner product trades half of the multiplies for adds, of which most CPUs can do
  // more:  a0 b0 + a1 b1 = (a0 + b1)(a1 + b0) - a0 a1 - b0 b1.  The last two terms belong to one
  // vector each.
  winograd,
};

constexpr Word kByteOffsets = 0x80808080U;

inline Words add_halves(Words a, Words b) {
  return bits_as<Words>(bits_as<Lanes<std::uint16_t>>(a) + bits_as<Lanes<std::uint16_t>>(b));
}

// What a scheme adds to every product of the kWords vectors that begin at `words`.
template <class Instruction>
Words own_terms(const Word* words, Index steps) {
  Words even{}, odd{};
  for (Index k = 0; Instruction::kScheme != Scheme::plain && k < steps; k += 2) {
    const auto first = load<Words>(words + k * kPanelVectors);
    const auto second = load<Words>(words + (k + 1) * kPanelVectors);
    if constexpr (Instruction::kScheme == Scheme::winograd) {
      even = Instruction::dot(even, first, second);
    } else {
      even = Instruction::dot(even, spread<Words>(kByteOffsets), first);
      odd = Instruction::dot(odd, spread<Words>(kByteOffsets), second);
    }
  }
  return even + odd;
}

// It is not inlined, so that its sums have the registers to themselves. Meanwhile it fetches a
// share of the panel that is needed next, from `upcoming` on.
template <class Instruction, int Rows, int Vectors>
[[gnu::noinline]] void sum_tile(const Word* left, const Word* const* right, Index steps,
                                const Word* upcoming, Word (*out)[kTileWidth<Instruction>]) {
  constexpr Index kStride = (Instruction::kScheme == Scheme::winograd ? 2 : 1) * kPanelVectors;
  Words sums[Rows][Vectors] = {};
  for (Index at = 0; at != steps * kPanelVectors; at += kStride) {
    __builtin_prefetch(upcoming, 0, 2);
    upcoming += kStride * Rows / kPanelVectors;
#pragma GCC unroll 8
    for (Index i = 0; i < Rows; ++i) {
#pragma GCC unroll 4
      for (Index v = 0; v < Vectors; ++v) {
        auto a = load<Words>(right[v] + at);
        auto b = spread<Words>(left[at + i]);
        if constexpr (Instruction::kScheme == Scheme::winograd) {
          a = add_halves(a, spread<Words>(left[at + kPanelVectors + i]));
          b = add_halves(b, load<Words>(right[v] + at + kPanelVectors));
        }
        sums[i][v] = Instruction::dot(sums[i][v], a, b);
      }
    }
  }
#pragma GCC unroll 8
  for (Index i = 0; i < Rows; ++i) {
#pragma GCC unroll 4
    for (Index v = 0; v < Vectors; ++v) store(out[i] + v * kWords, sums[i][v]);
  }
}

template <class Instruction, int Rows, int Vectors = Instruction::kVectors>
void sum_tile_of_width(Index vectors, const Word* left, const Word* const* right, Index steps,
                       const Word* upcoming, Word (*out)[kTileWidth<Instruction>]) {
  if (vectors == Vectors)
    return sum_tile<Instruction, Rows, Vectors>(left, right, steps, upcoming, out);
  if constexpr (Vectors > 1) {
    sum_tile_of_width<Instruction, Rows, Vectors - 1>(vectors, left, right, steps, upcoming, out);
  }
}

// A tile's width of right vectors, which stays in cache while all the left ones pass.
template <class Instruction>
struct Strip {
  Index first, vectors;
  const Word* words[Instruction::kVectors];
  Word terms[kTileWidth<Instruction>];
};

template <class Instruction, class T>
Strip<Instruction> prepare_strip(const IntegerProduct<T>& job, Index first) {
  const Index vectors = round_up(job.out.cols - first, kWords) / kWords;
  Strip<Instruction> strip{first, smaller<Index>(vectors, Instruction::kVectors), {}, {}};
  const Index length = job.steps * kPanelVectors;
  for (Index v = 0; v < strip.vectors; ++v) {
    const Word* words = words_of(job.right.words, job.right.stride, first + v * kWords);
    strip.words[v] = words;
    if constexpr (Instruction::kScheme == Scheme::winograd) {
      store(strip.terms + v * kWords, own_terms<Instruction>(words, job.steps));
    } else if constexpr (Instruction::kScheme == Scheme::offset) {
      Word* copy = words_of(job.scratch, length, v * kWords);
      for (Index at = 0; at < length; at += kPanelVectors) {
        store(copy + at, load<Words>(words + at) ^ kByteOffsets);
      }
      strip.words[v] = copy;
    }
  }
  return strip;
}

template <class Instruction, int Rows, class T>
void multiply_tile(const IntegerProduct<T>& job, const Strip<Instruction>& strip, Index top,
                   const Word* left_terms, const Word* upcoming) {
  const Index skipped = job.triangular ? larger(top - strip.first, Index{0}) / kWords : 0;
  if (skipped >= strip.vectors) return;
  const Strided<T> out = job.out;
  const Index rows = smaller<Index>(Rows, out.rows - top);
  const Index left = strip.first + skipped * kWords;
  const Index vectors = strip.vectors - skipped;
  for (Index i = 0; i < rows; ++i) {
    for (Index j = left; j < smaller(left + vectors * kWords, out.cols); j += 64 / sizeof(T)) {
      fetch_to_write(out.data + (top + i) * out.stride + j);
    }
  }
  alignas(Words) Word sums[Rows][kTileWidth<Instruction>];
  sum_tile_of_width<Instruction, Rows>(vectors, words_of(job.left.words, job.left.stride, top),
                                       strip.words + skipped, job.steps, upcoming, sums);
  const Word* right_terms = strip.terms + skipped * kWords;
  write_products(job, top, left, rows, smaller(vectors * kWords, out.cols - left),
                 [&](Index i, Index j) __attribute__((always_inline)) {
                   return load<Sums<T>>(sums[i] + j) - load<Sums<T>>(right_terms + j) -
                          left_terms[top + i];
                 });
}

// The panel to fetch while the left panel from `top` on is multiplied: the next left one during the
// first strip, and later those of the next strip.
template <class Instruction, class T>
const Word* upcoming_panel(const IntegerProduct<T>& job, Index first, Index top) {
  if (first == 0 && top + kPanelVectors < job.out.rows) {
    return words_of(job.left.words, job.left.stride, top + kPanelVectors);
  }
  const Index next = first + kTileWidth<Instruction> + (first == 0 ? 0 : top);
  const bool exists = next < smaller(first + 2 * kTileWidth<Instruction>, job.out.cols);
  return exists ? words_of(job.right.words, job.right.stride, next - next % kPanelVectors)
                : words_of(job.left.words, job.left.stride, top);
}

template <class Instruction, class T>
void integer_product(const IntegerProduct<T>& job) {
  Word left_terms[kMostProductRows];
  for (Index first = 0; first < job.out.cols; first += kTileWidth<Instruction>) {
    const auto strip = prepare_strip<Instruction>(job, first);
    for (Index top = 0; top < job.out.rows; top += Instruction::kRows) {
      const Index within = top % kPanelVectors;
      for (Index i = top; first == 0 && within == 0 && i < top + kPanelVectors; i += kWords) {
        store(left_terms + i,
              own_terms<Instruction>(words_of(job.left.words, job.left.stride, i), job.steps));
      }
      const Word* upcoming =
          upcoming_panel<Instruction>(job, first, top - within) + within * job.steps;
      top + 1 == job.out.rows  // predicting one row should not cost as much as a whole tile
          ? multiply_tile<Instruction, 1>(job, strip, top, left_terms, upcoming)
          : multiply_tile<Instruction, Instruction::kRows>(job, strip, top, left_terms, upcoming);
    }
  }
}

template <class Instruction>
constexpr ProductKernels kProducts{integer_product<Instruction, float>,
                                   integer_product<Instruction, double>};

}  // namespace
}  // namespace randnet
