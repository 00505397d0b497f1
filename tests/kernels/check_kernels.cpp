// Holds every kernel to plain loops. It needs no Python, so it can be built for another CPU.
// It prints the name of each instruction set that passes, and exits with 1 at the first fault.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <random>
#include <source_location>
#include <vector>

#include "kernels/dispatch.hpp"
#include "kernels/mixing.hpp"

namespace randnet {
namespace {

const char* current_set = "";

void check(bool holds, std::source_location where = std::source_location::current()) {
  if (holds) return;
  std::fprintf(stderr, "%s fails at line %u\n", current_set, where.line());
  std::exit(1);
}

int draw(int largest) {
  static std::mt19937 random(0);  // NOLINT(bugprone-random-generator-seed): the cases must repeat
  return std::uniform_int_distribution(-largest, largest)(random);
}

// Whole numbers, so that sums of their products are exact in any order.
template <class T>
std::vector<T> whole_numbers(Index count, int largest) {
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(draw(largest));
  return values;
}

// Vectors of +-largest, in the patterns that push partial sums furthest, and then at random.
std::vector<float> extremes(Index vectors, Index length, int largest) {
  constexpr std::array kSigns{0b0000, 0b1111, 0b1010, 0b1100, 0b0110};
  std::vector<float> values(vectors * length);
  for (Index k = 0; k < std::ssize(values); ++k) {
    const Index vector = k / length;
    const bool negative = vector < 5 ? (kSigns[vector] >> (k % length % 4) & 1) != 0 : draw(9) < 0;
    values[k] = static_cast<float>(negative ? -largest : largest);
  }
  return values;
}

struct Levels {
  int per_word, largest;
  Index length;
};

// Packs `a` by rows and `b` by columns, and multiplies them in every mode.
template <class T>
void check_product(const InstructionSet& set, Levels levels, const std::vector<float>& a,
                   const std::vector<float>& b) {
  const auto [per_word, largest, length] = levels;
  const Index rows = std::ssize(a) / length, cols = std::ssize(b) / length;
  const Index steps = 2 * ((length + Index{2} * per_word - 1) / (Index{2} * per_word));
  const Index stride = steps * kPanelVectors;
  std::vector<Word> left((rows + 15) / 16 * stride, ~0U), right((cols + 15) / 16 * stride, ~0U);
  std::vector<Word> scratch(kScratchWords);
  std::vector<float> columns(b.size()), sums(cols, 0);
  for (Index k = 0; k < std::ssize(b); ++k) columns[k % length * cols + k / length] = b[k];
  const std::vector<float> zeros(cols, 0), ones(std::max(rows, cols), 1);
  const auto limit = static_cast<float>(largest);
  set.vectors->pack_rows({a.data(), rows, length, length}, ones.data(),
                         {left.data(), stride, per_word, limit});
  set.vectors->pack_columns({columns.data(), length, cols, cols}, zeros.data(), ones.data(),
                            sums.data(), {right.data(), stride, per_word, limit});

  std::vector<T> left_scales(rows), right_scales(cols);
  for (T& scale : left_scales) scale = std::ldexp(T{1}, draw(3));
  for (T& scale : right_scales) scale = -std::ldexp(T{1}, draw(3));
  std::vector<T> expected(rows * cols);
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < cols; ++j) {
      double exact = 0;
      for (Index k = 0; k < length; ++k) exact += double{a[i * length + k]} * b[j * length + k];
      expected[i * cols + j] = static_cast<T>(exact) * left_scales[i] * right_scales[j];
    }
  }
  const auto multiply = for_type<T>(per_word == 4 ? set.integers->quads : set.integers->pairs);
  std::vector<T> out(rows * (cols + 1), 7);  // with a column that must stay as it is
  for (int pass = 1; pass <= 2; ++pass) {
    const bool again = pass == 2;
    multiply({{out.data(), rows, cols, cols + 1},
              {left.data(), stride, left_scales.data()},
              {right.data(), stride, right_scales.data()},
              steps,
              again,
              again,
              scratch.data()});
    for (Index i = 0; i < rows; ++i) {
      check(out[i * (cols + 1) + cols] == 7);
      for (Index j = again ? i : 0; j < cols; ++j) {
        check(out[i * (cols + 1) + j] == static_cast<T>(pass) * expected[i * cols + j]);
      }
    }
  }
}

template <class T>
void check_integer_products(const InstructionSet& set) {
  // The first three reach 2^31 less a thousandth; the others are the longest that are allowed.
  for (const Levels levels :
       {Levels{2, 2047, 512}, Levels{2, kLargestInPair, 8}, Levels{2, 724, 4096},
        Levels{2, kLargestInQuad, 4096}, Levels{4, kLargestInQuad, 8192}}) {
    if (levels.per_word == 4 && set.integers->quads.float32 == nullptr) continue;
    const auto vectors = extremes(19, levels.length, levels.largest);
    check_product<T>(set, levels, vectors, vectors);
    for (const auto [rows, length, cols] : {std::array<Index, 3>{1, 1, 1},
                                            {9, 7, 3},
                                            {40, 8, 101},
                                            {kMostProductRows, 5, 50},
                                            {17, 75, 64},
                                            {8, 64, 1},
                                            {49, 130, 33},
                                            {kMostProductRows, 184, 81}}) {
      const Index used = std::min(length, levels.length);
      check_product<T>(set, {levels.per_word, levels.largest, used},
                       whole_numbers<float>(rows * used, levels.largest),
                       whole_numbers<float>(cols * used, levels.largest));
    }
  }
}

template <class T>
void check_rounding(const VectorKernels& kernels) {
  constexpr Index kRows = 6, kCols = 37;
  constexpr Grid kGrid{0.5, 254};
  std::vector<float> values = whole_numbers<float>(kRows * kCols, 508);
  for (float& value : values) value = value / 1016 + kGrid.centre;  // a quarter are nearly ties
  std::vector<T> rounded(values.begin(), values.end());
  for_type<T>(kernels).round(rounded.data(), std::ssize(rounded), kGrid, rounded.data());
  values[0] = 3;
  std::vector<float> levels = values, sums(kCols, 0);
  const std::vector<float> centres(kCols, kGrid.centre), scales(kCols, kGrid.per_unit);
  std::vector<Word> words(kPanelVectors * 3 * 2);
  kernels.pack_columns({levels.data(), kRows, kCols, kCols}, centres.data(), scales.data(),
                       sums.data(), {words.data(), 2 * kPanelVectors, 4, kLargestInQuad});
  check(levels[0] == kLargestInQuad);
  for (Index k = 0; k < std::ssize(values); ++k) sums[k % kCols] -= levels[k];
  check(std::ranges::count(sums, 0.0F) == kCols);
  for (Index k = 1; k < std::ssize(values); ++k) {
    check(levels[k] == std::nearbyint((values[k] - kGrid.centre) * kGrid.per_unit));
    check(std::abs((rounded[k] - kGrid.centre) * kGrid.per_unit - levels[k]) < 1e-4);
  }
}

// Rows are packed at scales of their own, summed with weights, and gathered in another order.
void check_row_steps(const VectorKernels& kernels, int per_word) {
  constexpr Index kRows = 19, kCols = 13, kStride = 12 * kPanelVectors;
  const std::vector<float> values = whole_numbers<float>(kRows * kCols, 127);
  const std::vector<float> zeros(kCols, 0), ones(kCols, 1);
  const std::vector<double> weights = whole_numbers<double>(kRows, 1 << 30);
  std::vector<float> levels = values, shrinks(kRows), sums(kCols, 0);
  for (Index i = 0; i < kRows; ++i) shrinks[i] = 1 / (1 + static_cast<float>(i) / 7);
  std::vector<Word> packed(kStride), gathered(kStride), expected(kStride);
  kernels.pack_columns({levels.data(), kRows, kCols, kCols}, zeros.data(), ones.data(), sums.data(),
                       {packed.data(), kStride, per_word, kLargestInQuad, shrinks.data()});
  std::vector<double> weighted(kCols, 0);
  kernels.add_rows({levels.data(), kRows, kCols, kCols}, weights.data(), weighted.data());
  for (Index k = 0; k < std::ssize(values); ++k) {
    check(levels[k] == std::nearbyint(values[k] * shrinks[k / kCols]));
    weighted[k % kCols] -= weights[k / kCols] * levels[k];
  }
  check(std::ranges::count(weighted, 0.0) == kCols);

  constexpr std::array<Index, 8> kSources{18, 0, -1, 5, 5, 2, 7, -1};
  kernels.gather_entries(packed.data(), per_word, kSources.data(), 8, gathered.data());
  std::vector<float> chosen(8 * kCols, 0);
  for (Index k = 0; k < 8; ++k) {
    if (kSources[k] >= 0) std::copy_n(&levels[kSources[k] * kCols], kCols, &chosen[k * kCols]);
  }
  kernels.pack_columns({chosen.data(), 8, kCols, kCols}, zeros.data(), ones.data(), sums.data(),
                       {expected.data(), kStride, per_word, kLargestInQuad});
  check(gathered == expected);
}

void check_hashes(const VectorKernels& kernels) {
  constexpr std::uint64_t kSeed = std::uint64_t{1} << 48U;
  std::vector<double> values = whole_numbers<double>(21, 2);
  values[3] = -0.0;
  std::uint64_t sum = 0;
  for (std::size_t count = 1; count <= values.size(); ++count) {
    const auto bits = std::bit_cast<std::uint64_t>(values[count - 1]);
    if (values[count - 1] != 0) sum += hash_entries(bits, (kSeed + count - 1) * kGoldenGamma);
    check(kernels.hash_row(values.data(), static_cast<Index>(count), kSeed) == sum);
  }
}

long double exact_activation(Activation activation, long double x) {
  switch (activation) {
    case Activation::tanh: return std::tanh(x);
    case Activation::sigmoid: return 1 / (1 + std::exp(-x));
    case Activation::relu: return std::max(x, 0.0L);
    case Activation::sin: return std::sin(x);
    case Activation::hardlim: return x < 0 ? 0 : 1;
    case Activation::radbas: return std::exp(-x * x);
    case Activation::tribas: return std::max(1 - std::abs(x), 0.0L);
    case Activation::softplus: return std::max(x, 0.0L) + std::log1p(std::exp(-std::abs(x)));
    default: return x * (std::erfc(-x / std::sqrt(2.0L)) / 2);
  }
}

// What an activation's error is measured against. Some have few digits in their faint tails.
long double size_for_error(Activation activation, long double x, long double exact) {
  switch (activation) {
    case Activation::sin:
    case Activation::radbas: return 1;
    case Activation::softplus: return std::max(exact, 1e-3L);
    case Activation::gelu: return std::max(exact, std::min(std::abs(x), 1.0L) / 2);
    default: return std::abs(exact);
  }
}

template <class T>
void check_functions(const FloatKernels<T>& kernels) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> inputs{0, Limits::min(), Limits::max(), Limits::lowest()};
  for (int k = 0; k < 3001; ++k) {
    inputs.push_back(static_cast<T>(std::ldexp(draw(1 << 30) / 1.1, -26 + draw(k % 3 * 14))));
  }
  const std::vector<T> bias(inputs.size(), 0);
  const auto is_near = [](T found, long double exact, long double size) {
    return std::abs(found - exact) <= 4 * Limits::epsilon() * size + 4 * Limits::min();
  };
  using enum Activation;
  for (const auto kind : {tanh, sigmoid, relu, sin, hardlim, radbas, tribas, softplus, gelu}) {
    std::vector<T> values = inputs;
    const Strided<T> row{values.data(), 1, std::ssize(values), 0};
    check(kernels.activate(kind, row, bias.data()));
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      const long double exact = exact_activation(kind, inputs[k]);
      check(is_near(values[k], exact, size_for_error(kind, inputs[k], exact)));
      check(kind == relu || kind == softplus || kind == gelu || std::abs(values[k]) <= 1);
    }
    for (const T bad : {Limits::quiet_NaN(), Limits::infinity(), -Limits::infinity()}) {
      for (T* place : {&values.front(), &values.back()}) {
        std::ranges::copy(inputs, values.begin());
        *place = bad;
        check(!kernels.activate(kind, row, bias.data()));
      }
    }
  }
  std::vector<T> values = inputs;
  kernels.exp(values.data(), std::ssize(values));
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    const long double exact = std::exp(static_cast<long double>(inputs[k]));
    check(std::abs(inputs[k]) > 87 ? std::isnormal(values[k]) : is_near(values[k], exact, exact));
  }
}

template <class T>
void check_hadamard(const FloatKernels<T>& kernels) {
  for (unsigned size = 1; size <= 256; size *= 2) {
    const auto inputs = whole_numbers<T>(size, 1000), signs = whole_numbers<T>(size, 2);
    std::vector<T> values = inputs;
    kernels.hadamard(values.data(), signs.data(), size);
    for (unsigned i = 0; i < size; ++i) {
      for (unsigned j = 0; j < size; ++j) {
        values[i] -= (std::popcount(i & j) % 2 == 0 ? signs[j] : -signs[j]) * inputs[j];
      }
      check(values[i] == 0);
    }
  }
}

template <class T>
void check_thin_products(const FloatKernels<T>& kernels) {
  for (Index cols = 1; cols < 120; cols += cols < 18 ? 1 : 25) {
    const Index rows = 1 + cols % 16, terms = cols == 10 ? kMostThinTerms : 5;
    const auto a = whole_numbers<T>(rows * terms, 99), b = whole_numbers<T>(terms * cols, 99);
    for (const bool add : {false, true}) {
      const Index row_step = add ? 1 : terms, depth_step = add ? rows : 1;
      std::vector<T> out(rows * (cols + 1), 7);
      kernels.thin_product({{out.data(), rows, cols, cols + 1},
                            a.data(),
                            row_step,
                            depth_step,
                            {b.data(), terms, cols, cols},
                            add,
                            b.data(),
                            add ? std::ssize(b) : 0});
      for (Index place = 0; place < std::ssize(out); ++place) {
        const Index i = place / (cols + 1), j = place % (cols + 1);
        for (Index k = 0; j < cols && k < terms; ++k) {
          out[place] -= a[i * row_step + k * depth_step] * b[k * cols + j];
        }
        check(out[place] == (add || j == cols ? 7 : 0));
      }
    }
  }
}

void check_sums(const VectorKernels& kernels) {
  const auto strip = whole_numbers<float>(3 * kStripWidth, 99);
  const std::array<Nonzero, 2> nonzeros{{{2, 3}, {0, -5}}};
  std::array<float, kStripWidth> summed{};
  kernels.sum_rows(strip.data(), nonzeros.data(), 2, summed.data());
  for (Index j = 0; j < kStripWidth; ++j) {
    check(summed[j] == 3 * strip[2 * kStripWidth + j] - 5 * strip[j]);
  }

  constexpr Index kLength = 21;
  const auto values = whole_numbers<double>(6 * kLength, 99), weights = whole_numbers<double>(6, 9);
  std::array<const double*, 6> vectors{};
  for (Index k = 0; k < 6; ++k) vectors[k] = &values[k * kLength];
  std::vector<double> out(kLength, 7);
  kernels.add_vectors(vectors.data(), weights.data(), 6, kLength, out.data());
  for (Index k = 0; k < std::ssize(values); ++k)
    out[k % kLength] -= weights[k / kLength] * values[k];
  check(std::ranges::count(out, 7.0) == kLength);

  const std::vector<double> threes(kLength, 3), squares(kLength, 32);
  const DampedSums damped = kernels.damped_sums(threes.data(), squares.data(), kLength, 1);
  check(damped.norm == 2.0 * kLength && damped.slope == 1.5 * kLength);
}

void check_reading(const VectorKernels& kernels) {
  constexpr Index kCols = 21;
  const auto floats = whole_numbers<float>(2 * kCols, 99);
  std::vector<double> rows(floats.size());
  kernels.widen(floats.data(), std::ssize(floats), rows.data());
  check(std::ranges::equal(rows, floats));

  Extent extent = kernels.measure(floats.data(), std::ssize(floats));
  for (const float value : floats) extent.squares -= value * value;
  check(extent.squares == 0 &&
        extent.peak == std::max(std::ranges::max(floats), -std::ranges::min(floats)));

  const std::array<double, 2> weights{1, 3};
  std::vector<double> mean(kCols), squares(kCols), low(kCols), high(kCols);
  kernels.summarise({rows.data(), 2, kCols, kCols}, weights.data(), 4,
                    {mean.data(), squares.data(), low.data(), high.data()});
  std::vector<float> scaled(kCols);
  check(kernels.float32.scale_row(rows.data(), low.data(), high.data(), kCols, scaled.data()));
  for (Index j = 0; j < kCols; ++j) {
    const double a = rows[j], b = rows[kCols + j];
    check(mean[j] == (a + 3 * b) / 4 && squares[j] == 0.75 * (a - b) * (a - b));
    check(low[j] == std::min(a, b) && high[j] == std::max(a, b));
    check(scaled[j] == (a - low[j]) * high[j]);
  }
  for (const double bad : {std::nan(""), -HUGE_VAL}) {
    rows[kCols - 1] = bad;
    check(!kernels.float64.scale_row(rows.data(), nullptr, nullptr, kCols, mean.data()));
  }
}

template <class T>
void check_table_units(const VectorKernels& kernels) {
  std::vector<T> squares{-1, 0, T(1e-3), T(1e30)};
  for (int k = 0; k < 33; ++k) squares.push_back(static_cast<T>(k * k * k) / 64);
  std::vector<T> decayed = squares;
  for_type<T>(kernels).decay({decayed.data(), 1, std::ssize(decayed) - 1, 0});
  check(decayed.back() == squares.back());
  for (Index k = 0; k + 1 < std::ssize(squares); ++k) {
    const double wanted = 2 * std::exp(-std::sqrt(std::max<double>(squares[k], 0))) - 1;
    check(std::abs(decayed[k] - wanted) <= 8 * std::numeric_limits<T>::epsilon());
  }

  constexpr Index kTests = 19;
  const std::vector<double> values = whole_numbers<double>(kMaskRows, 8);
  std::vector<Word> masks(kTests);
  for (int j = 0; j < kTests; ++j) masks[j] = kernels.rows_above(values.data(), j - 9);
  std::vector<T> out(kMaskRows * (kTests + 1), -1);
  for_type<T>(kernels).spread_masks(masks.data(), 3, {out.data(), kMaskRows, kTests, kTests + 1});
  for (Index k = 0; k < std::ssize(out); ++k) {
    const Index i = k / (kTests + 1), j = k % (kTests + 1);
    check(out[k] == (j == kTests ? -1 : (values[i] > static_cast<double>(j - 9) ? 3 : 0)));
  }
}

// At the largest levels whose responses floats hold exactly.
void check_runs(const VectorKernels& kernels) {
  constexpr Index kPositions = 70, kDilation = 3;
  const auto signal = whole_numbers<float>(kPositions + kSeriesTaps * kDilation, 900'000);
  const auto weights = whole_numbers<float>(kSeriesTaps * kSeriesKernels, 2);
  auto thresholds = whole_numbers<float>(kSeriesThresholds * kSeriesKernels, 2'000'000);
  thresholds.front() = -(thresholds.back() = 1e30F);
  std::array<Runs, kSeriesThresholds> found{};
  kernels.count_runs(
      {signal.data(), kPositions, kDilation, weights.data(), thresholds.data(), found.data()});
  for (Index place = 0; place < std::ssize(thresholds); ++place) {
    const Index j = place % kSeriesKernels;
    Index above = 0, earliness = 0, run = 0, longest = 0, count = 0;
    for (Index t = 0; t < kPositions; ++t) {
      double response = 0;
      for (Index k = 0; k < kSeriesTaps; ++k) {
        response += weights[k * kSeriesKernels + j] * signal[t + k * kDilation];
      }
      run = response > thresholds[place] ? run + 1 : 0;
      if (run == 0) continue;
      ++above;
      earliness += kPositions - t;
      longest = std::max(longest, run);
      count += run == 1 ? 1 : 0;
    }
    const Runs& runs = found[place / kSeriesKernels];
    check(runs.above[j] == above && runs.earliness[j] == earliness && runs.longest[j] == longest &&
          runs.count[j] == count);
  }
}

template <class T>
void check_patches(const FloatKernels<T>& kernels) {
  constexpr Index kPatches = 23, kFilters = 2 * kFiltersAtOnce;
  constexpr std::array<Index, 5> kTaps{0, 1, 7, 8, 20};
  const auto pixels = whole_numbers<T>(kPatches + 20, 99), gains = whole_numbers<T>(kPatches, 3);
  const auto filters = whole_numbers<T>(5 * kFilters, 9);
  std::vector<PatchView<T>> patches(kPatches);
  for (Index i = 0; i < kPatches; ++i) patches[i] = {&pixels[i], gains[i]};
  std::vector<T> above(kFilters), below(kFilters);
  kernels.pool_patches({patches.data(),
                        kPatches,
                        kTaps.data(),
                        {filters.data(), 5, kFilters, kFilters},
                        40,
                        above.data(),
                        below.data()});
  for (Index j = 0; j < kFilters; ++j) {
    for (const auto& [start, gain] : patches) {
      T response = 0;
      for (Index k = 0; k < 5; ++k) response += gain * start[kTaps[k]] * filters[k * kFilters + j];
      above[j] -= std::max<T>(response - 40, 0);
      below[j] -= std::max<T>(-response - 40, 0);
    }
    check(above[j] == 0 && below[j] == 0);
  }
}

template <class T>
void check_in_type(const InstructionSet& set) {
  check_integer_products<T>(set);
  check_rounding<T>(*set.vectors);
  check_functions(for_type<T>(*set.vectors));
  check_hadamard(for_type<T>(*set.vectors));
  check_thin_products(for_type<T>(*set.vectors));
  check_table_units<T>(*set.vectors);
  check_patches(for_type<T>(*set.vectors));
}

std::vector<InstructionSet> sets_to_check() {
#if defined(RANDNET_SIMDE)
  return {{"v3", "", &kAvx2Vectors, &kAvx2Integers},
          {"v4", "", &kAvx512Vectors, &kAvx512Integers},
          {"v3-vnni", "", &kAvx2Vectors, &kAvxVnniIntegers},
          {"v4-vnni", "", &kAvx512Vectors, &kAvx512VnniIntegers},
          {"v4-amx", "", &kAvx512Vectors, &kAmxIntegers}};
#else
  return usable_instruction_sets();
#endif
}

}  // namespace
}  // namespace randnet

int main() {
  for (const auto& set : randnet::sets_to_check()) {
    randnet::current_set = set.name;
    randnet::check_in_type<float>(set);
    randnet::check_in_type<double>(set);
    randnet::check_sums(*set.vectors);
    randnet::check_reading(*set.vectors);
    randnet::check_hashes(*set.vectors);
    for (const int per_word : {2, 4}) randnet::check_row_steps(*set.vectors, per_word);
    randnet::check_runs(*set.vectors);
    std::puts(set.name);
  }
}
