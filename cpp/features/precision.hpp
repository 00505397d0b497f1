// The precisions of features and their Gram matrix, and the levels that the integer ones round to.
#pragma once

#include <array>

#include "support/packed_vectors.hpp"

namespace randnet {

enum class Precision { float64, float32, int16, int8 };  // finest first
inline constexpr std::array kPrecisions{"float64", "float32", "int16", "int8"};

// How an integer precision finds the size of a level, where a block's bounds do not fix it.
enum class Steps {
  // For each column, from its range in a block of rows. That suits any features, but a row's
  // rounding depends on the rows around it, so subtracting it later is not exact.
  by_block,
  // For each row, from its largest feature. Rows with one step and one weight are summed together.
  by_row,
  // The same, with most of the weight's root multiplied in before rounding. So weights of any
  // number of values fall into few groups, but a row subtracts exactly only at its own weight.
  by_row_and_weight,
};
inline constexpr std::array kSteps{"by_block", "by_row", "by_row_and_weight"};

constexpr bool is_integer(Precision precision) {
  return precision == Precision::int16 || precision == Precision::int8;
}

constexpr Bits bits_of(Precision precision) {
  return precision == Precision::int8 ? Bits::eight : Bits::sixteen;
}

// Rows that one thread takes at a time.
inline constexpr Index kBlockRows = 512;

// The largest integer that a feature rounds to. With 12 of the 16 bits, the products of a block of
// rows just fit an int32.
constexpr float largest_level(Precision precision) {
  return precision == Precision::int8 ? kLargestInQuad : 2047;
}
static_assert(kBlockRows * largest_level(Precision::int16) * largest_level(Precision::int16) <
              0x1p31);

}  // namespace randnet
