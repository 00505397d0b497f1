// Rounding floats to levels, and laying them out as the integer products read them.
#pragma once

#include "kernels/generic/functions.hpp"

namespace randnet {
namespace {

using Floats = Lanes<float>;
constexpr Index kFloats = kLanes<float>;

inline Extent measure(const float* values, Index count) {
  // Sixteen sums at any register width, so that every instruction set finds the same steps.
  constexpr Index kSums = 16;
  Floats squares[kSums / kFloats] = {};
  Floats peaks{};
  for (Index first = 0; first < count; first += kSums) {
#pragma GCC unroll 4
    for (Index part = 0; part < kSums / kFloats; ++part) {
      const Index at = first + part * kFloats;
      const Floats sizes = absolute<float>(load_first<Floats>(values + at, count - at));
      squares[part] += sizes * sizes;
      peaks = larger(peaks, sizes);
    }
  }
  Extent extent{0, 0};
  for (Index k = 0; k < kSums; ++k) extent.squares += squares[k / kFloats][k % kFloats];
  for (Index k = 0; k < kFloats; ++k) extent.peak = larger(extent.peak, peaks[k]);
  return extent;
}

// kRounder plus the level, whose low bits are the level in two's complement.
inline Floats raised_level(Floats scaled, float largest) {
  const auto limit = spread<Floats>(largest);
  return smaller(larger(scaled, -limit), limit) + kRounder<float>;
}

template <class T>
void round_to_grid(const T* values, Index count, Grid grid, T* out) {
  using Narrow = Lanes<float, kLanes<T>>;
  const T step = 1 / T{grid.per_unit};
  for_lanes<T>(count, [&](Index i, Index lanes) __attribute__((always_inline)) {
    const auto narrow = __builtin_convertvector(load_first<Lanes<T>>(values + i, lanes), Narrow);
    // Without the limit the product and the sum would be fused, and round unlike raised_level.
    const Narrow scaled = smaller((narrow - grid.centre) * grid.per_unit, spread<Narrow>(0x1p22F));
    const Narrow levels = (scaled + kRounder<float>)-kRounder<float>;
    store_first(out + i, __builtin_convertvector(levels, Lanes<T>) * step + T{grid.centre}, lanes);
  });
}

// Rounds a register of one row's values, and puts each of the words that they make in its step.
template <class Level>
[[gnu::always_inline]] inline void place_words(Floats scaled, float largest, Index steps,
                                               Word* target) {
  constexpr Index kMade = kFloats * sizeof(Level) / sizeof(Word);
  Word words[kMade];
  const auto raised = bits_as<Lanes<Word>>(raised_level(scaled, largest));
  // By way of 16 bits: GCC narrows words to bytes one lane at a time.
  const auto halves = __builtin_convertvector(raised, Lanes<std::uint16_t, kFloats>);
  store(words, __builtin_convertvector(halves, Lanes<Level, kFloats>));
#pragma GCC unroll 8
  for (Index k = 0; k < kMade; ++k) {
    if (k < steps) target[k * kPanelVectors] = words[k];
  }
}

template <class Level>
void pack_rows_as(Strided<const float> values, const float* per_unit, Packing packing) {
  constexpr Index kPerWord = sizeof(Word) / sizeof(Level);
  const Index length = round_up(values.cols, 2 * kPerWord);
  for (Index i = 0; i < round_up(values.rows, kPanelVectors); ++i) {
    const bool is_padding = i >= values.rows;
    const float* row = values.data + (is_padding ? 0 : i) * values.stride;
    const float scale = is_padding ? 0 : per_unit[i];
    const Index cols = is_padding ? 0 : values.cols;
    Word* target = packing.words + i / kPanelVectors * packing.stride + i % kPanelVectors;
    Index j = 0;
    for (; j + kFloats <= cols; j += kFloats, target += kFloats / kPerWord * kPanelVectors) {
      place_words<Level>(load<Floats>(row + j) * scale, packing.largest, kFloats, target);
    }
    for (; j < length; j += kFloats, target += kFloats / kPerWord * kPanelVectors) {
      place_words<Level>(load_first<Floats>(row + j, cols - j) * scale, packing.largest,
                         (length - j) / kPerWord, target);
    }
  }
}

inline void pack_rows(Strided<const float> values, const float* per_unit, Packing packing) {
  packing.per_word == 4 ? pack_rows_as<std::uint8_t>(values, per_unit, packing)
                        : pack_rows_as<std::uint16_t>(values, per_unit, packing);
}

template <int PerWord>
void pack_columns_as(Strided<float> values, const float* centre, const float* per_unit, float* sums,
                     Packing packing) {
  constexpr int kBits = 32 / PerWord;
  const float* row_scales = packing.row_scales;
  const Index steps = round_up(values.rows, Index{2} * PerWord) / PerWord;
  for (Index j = 0; j < round_up(values.cols, kPanelVectors); j += kFloats) {
    const Index lanes = values.cols - j;
    const auto centres = load_first<Floats>(centre + j, lanes);
    const auto scales = load_first<Floats>(per_unit + j, lanes);
    auto total = load_first<Floats>(sums + j, lanes);
    Word* target = packing.words + j / kPanelVectors * packing.stride + j % kPanelVectors;
    const auto pack = [&](Index step, Index rows, Index cols) __attribute__((always_inline)) {
      Lanes<Word> words{};
#pragma GCC unroll 4
      for (int k = 0; k < PerWord; ++k) {
        if (k >= rows) break;
        float* source = values.data + (step * PerWord + k) * values.stride + j;
        const Floats own = row_scales ? scales * row_scales[step * PerWord + k] : scales;
        const Floats raised =
            raised_level((load_first<Floats>(source, cols) - centres) * own, packing.largest);
        store_first(source, raised - kRounder<float>, cols);
        total += raised - kRounder<float>;
        words |= (bits_as<Lanes<Word>>(raised) & ((1U << kBits) - 1)) << (k * kBits);
      }
      store(target + step * kPanelVectors, words);
    };
    // Another core may have read these lines last, and taking them back is slow.
    const Index ahead = j + 2 * kPanelVectors < values.cols ? 2 * packing.stride : 0;
    const Index whole_steps = lanes >= kFloats ? values.rows / PerWord : 0;
    Index step = 0;
    for (; step < whole_steps; ++step) {
      fetch_to_write(target + ahead + step * kPanelVectors);
      pack(step, PerWord, kFloats);
    }
    for (; step < steps; ++step) pack(step, values.rows - step * PerWord, lanes);
    store_first(sums + j, total, lanes);
  }
}

inline void pack_columns(Strided<float> values, const float* centre, const float* per_unit,
                         float* sums, Packing packing) {
  packing.per_word == 4 ? pack_columns_as<4>(values, centre, per_unit, sums, packing)
                        : pack_columns_as<2>(values, centre, per_unit, sums, packing);
}

template <int PerWord>
void gather_entries_as(const Word* panel, const Index* sources, Index count, Word* out) {
  constexpr Word kBits = 32 / PerWord;
  for (Index first = 0; first < count; first += PerWord, out += kPanelVectors) {
    for (Index j = 0; j < kPanelVectors; j += kLanes<Word>) {
      Lanes<Word> words{};
#pragma GCC unroll 4
      for (Word k = 0; k < PerWord; ++k) {
        if (sources[first + k] < 0) continue;
        const auto source = static_cast<Word>(sources[first + k]);
        const auto held = load<Lanes<Word>>(panel + source / PerWord * kPanelVectors + j);
        words |= ((held >> (source % PerWord * kBits)) & ((1U << kBits) - 1)) << (k * kBits);
      }
      store(out + j, words);
    }
  }
}

inline void gather_entries(const Word* panel, int per_word, const Index* sources, Index count,
                           Word* out) {
  per_word == 4 ? gather_entries_as<4>(panel, sources, count, out)
                : gather_entries_as<2>(panel, sources, count, out);
}

inline void add_rows(Strided<const float> values, const double* weights, double* sums) {
  using V = Lanes<double>;
  constexpr Index kRows = 8;
  for (Index top = 0; top < values.rows; top += kRows) {
    for_lanes<double>(values.cols, [&](Index j, Index lanes) __attribute__((always_inline)) {
      auto sum = load_first<V>(sums + j, lanes);
      for (Index i = top; i < smaller(top + kRows, values.rows); ++i) {
        const float* row = values.data + i * values.stride;
        const auto narrow = load_first<Lanes<float, kLanes<double>>>(row + j, lanes);
        sum += weights[i] * __builtin_convertvector(narrow, V);
      }
      store_first(sums + j, sum, lanes);
    });
  }
}

}  // namespace
}  // namespace randnet
