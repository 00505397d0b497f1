// The hot loops, as tables of function pointers: one table for each instruction set.
//
// Only the files that fill these tables are compiled for a newer CPU. The linker merges inline
// functions of one name, whatever flags they were compiled with, and could hand such code to an
// older CPU. So those files include neither Eigen nor any standard template with code, and
// everything in them but the tables has internal linkage.
#pragma once

#include <cstddef>
#include <cstdint>

namespace randnet {

using Index = std::ptrdiff_t;

enum class Activation { tanh, sigmoid, relu, sin, hardlim, radbas, tribas, softplus, gelu };

// Rows that lie `stride` numbers apart.
template <class T>
struct Strided {
  T* data;
  Index rows, cols, stride;
};

inline constexpr Index kMostThinTerms = 256;

// out = a b, or out += a b, where a(i, k) = a[i * row_step + k * depth_step]. Neither side is
// packed, so this beats BLAS where one of the three sizes is small.
template <class T>
struct ThinProduct {
  Strided<T> out;
  const T* a;
  Index row_step, depth_step;
  Strided<const T> b;  // at most kMostThinTerms rows
  bool add;
  // Memory that the caller reads next, which is fetched bit by bit meanwhile. It may be empty.
  const T* upcoming;
  Index upcoming_size;
};

// A value, as a float, becomes the level rint((value - centre) * per_unit), which is below 2^22.
struct Grid {
  float centre, per_unit;
};

using Word = std::uint32_t;
// A set of rows is the bits of one word.
inline constexpr Index kMaskRows = 32;

template <class T>
struct PatchView {
  const T* start;
  T gain;
};

inline constexpr Index kFiltersAtOnce = 32;

// A patch's response to filter j is gain * the sum of start[taps[k]] * filters(k, j).
template <class T>
struct PatchPooling {
  const PatchView<T>* patches;
  Index count;
  const Index* taps;
  Strided<const T> filters;  // a multiple of kFiltersAtOnce
  T threshold;
  // For each filter, the sum of max(response - threshold, 0), and the same of -response.
  T *above, *below;
};

template <class T>
struct FloatKernels {
  // block = activation(block + bias), to within 4 units in the last place (for sin, of 1).
  // Returns whether every sum was finite.
  bool (*activate)(Activation, Strided<T> block, const T* bias);
  // As accurate. Arguments are clamped to where the result is a normal number.
  void (*exp)(T* values, Index count);
  // values = H (signs * values), unnormalised, in Sylvester's order. The size is a power of two.
  void (*hadamard)(T* values, const T* signs, Index size);
  void (*thin_product)(const ThinProduct<T>&);
  // out = the values that the levels stand for. It may be `values`.
  void (*round)(const T* values, Index count, Grid, T* out);
  // out = (values - offset) * scale, where a null one is left out. Returns whether the values are
  // all finite.
  bool (*scale_row)(const double* values, const double* offset, const double* scale, Index count,
                    T* out);
  // block = 2 exp(-sqrt(block)) - 1, where an entry below zero counts as zero.
  void (*decay)(Strided<T> block);
  // out(i, j) = height where bit i of masks[j] is set, and else 0.
  void (*spread_masks)(const Word* masks, T height, Strided<T> out);
  void (*pool_patches)(const PatchPooling<T>&);
};

// Integer vectors are packed in panels of 16. A panel is an even number of steps, and a step is one
// word from each vector: its next two entries in 16 bits each, or its next four in 8 bits.
inline constexpr Index kPanelVectors = 16;
inline constexpr Index kMostSteps = 2048;
inline constexpr int kLargestInPair = 16383;  // so that the sum of two entries fits 16 bits
inline constexpr int kLargestInQuad = 127;

// Where rounded values go: to panels that lie `stride` words apart, padded with zeros.
struct Packing {
  Word* words;
  Index stride;
  int per_word;
  float largest;            // levels are clamped to this size
  const float* row_scales;  // null, or what pack_columns multiplies per_unit by in each row
};

struct Extent {
  float squares, peak;
};

// The width of the strips that sum_rows reads.
inline constexpr Index kStripWidth = 64;

struct Nonzero {
  std::int32_t position;
  float value;
};

// Each has an entry for every column. The squares are weighted, and taken about the mean.
struct ColumnSummary {
  double *mean, *squares, *minimum, *maximum;
};

// With d = 1 / (value s + 1): the sums of square d^2, and of square d^3 value.
struct DampedSums {
  double norm, slope;
};

inline constexpr Index kSeriesKernels = 16, kSeriesTaps = 9, kSeriesThresholds = 2;
inline constexpr Index kSeriesFeatures = 4 * kSeriesThresholds * kSeriesKernels;

// For each kernel, of the positions at which its response is above a threshold.
struct Runs {
  // NOLINTBEGIN(modernize-avoid-c-arrays): see the top of this file
  std::int32_t above[kSeriesKernels];
  std::int32_t earliness[kSeriesKernels];  // the sum of (positions - t)
  std::int32_t longest[kSeriesKernels];
  std::int32_t count[kSeriesKernels];
  // NOLINTEND(modernize-avoid-c-arrays)
};

// The response of kernel j at position t is the sum of weights(k, j) * signal[t + k * dilation].
struct RunCounting {
  const float* signal;
  Index positions, dilation;
  const float *weights, *thresholds;  // in rows of kSeriesKernels
  Runs* runs;                         // one for each row of thresholds
};

struct VectorKernels {
  FloatKernels<float> float32;
  FloatKernels<double> float64;
  // The sum of squares and the largest size.
  Extent (*measure)(const float* values, Index count);
  // Row i becomes a vector of the levels rint(value * per_unit[i]).
  void (*pack_rows)(Strided<const float>, const float* per_unit, Packing);
  // Column j becomes a vector of the levels rint((value - centre[j]) * per_unit[j]). The levels
  // also replace the values, and are added to sums[j].
  void (*pack_columns)(Strided<float>, const float* centre, const float* per_unit, float* sums,
                       Packing);
  // Entry k of each vector of the panel `out` becomes entry sources[k] of that in `panel`, or zero
  // where that is negative. The count is a multiple of 4.
  void (*gather_entries)(const Word* panel, int per_word, const Index* sources, Index count,
                         Word* out);
  // sums += the sum of weights[i] * row i.
  void (*add_rows)(Strided<const float>, const double* weights, double* sums);
  // out = the sum of value * strip[position] over the nonzeros, for rows of kStripWidth.
  void (*sum_rows)(const float* strip, const Nonzero* nonzeros, Index count, float* out);
  // The floats need not be aligned.
  void (*widen)(const void* floats, Index count, double* out);
  // The sum of hash_entries over the nonzero values.
  std::uint64_t (*hash_row)(const double* values, Index count, std::uint64_t seed);
  // `weight` is the sum of the rows' weights. Going by way of the first row keeps the digits that a
  // large mean would cancel.
  void (*summarise)(Strided<const double>, const double* weights, double weight, ColumnSummary);
  DampedSums (*damped_sums)(const double* values, const double* squares, Index count, double s);
  // out += the sum of weights[k] * vectors[k].
  void (*add_vectors)(const double* const* vectors, const double* weights, Index count,
                      Index length, double* out);
  // Bit i says whether values[i] > threshold, for kMaskRows values.
  Word (*rows_above)(const double* values, double threshold);
  void (*count_runs)(const RunCounting&);
};

// Packed vectors, each with the value of one of its levels.
template <class T>
struct Panels {
  const Word* words;
  Index stride;
  const T* scales;
};

inline constexpr Index kMostProductRows = 256;
inline constexpr Index kScratchWords = 48 * kMostSteps;

// out(i, j) = left.scales[i] right.scales[j] <left vector i, right vector j>, or += that. Partial
// sums may wrap around 2^32; the inner product is exact whenever it fits an int32.
template <class T>
struct IntegerProduct {
  Strided<T> out;
  Panels<T> left, right;
  Index steps;
  bool add;
  bool triangular;  // entries with j < i are not needed, and are left in any state
  Word* scratch;
};

struct ProductKernels {
  void (*float32)(const IntegerProduct<float>&);
  void (*float64)(const IntegerProduct<double>&);
};

struct IntegerKernels {
  ProductKernels pairs;
  ProductKernels quads;  // null without such instructions; 8-bit levels then go in pairs
  bool pairs_beat_floats;
};

extern const VectorKernels kPortableVectors, kAvx2Vectors, kAvx512Vectors;
extern const IntegerKernels kPortableIntegers, kAvx2Integers, kAvxVnniIntegers, kAvx512Integers,
    kAvx512VnniIntegers, kAmxIntegers, kNeonIntegers, kI8mmIntegers;

// Whether this process may use AMX's registers. Linux saves them only for a process that asks, and
// from then on refuses it small signal stacks. So the question waits until there is work for them.
bool request_tiles();

}  // namespace randnet
