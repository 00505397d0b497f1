// A series as its kernels see it. Values become whole numbers, or levels, so that every sum is
// exact and a response falls on the same side of its threshold on any CPU and in any export.
#pragma once

#include "data/rows.hpp"

namespace randnet {

inline constexpr Index kShortestSeries = kSeriesTaps;
inline constexpr Index kLongestSeries = 65'535;  // so that a sum of positions fits an int32
inline constexpr double kLargestLevel = 0x1p40;

// The series in one row of X, which holds the length and then the channels end to end. The result
// has a row for each channel.
RowMatrix read_series(const Rows& row, Index channels);
RowMatrix series_levels(const Rows& row, const RowVector& offset, const RowVector& scale);

// What a block of kernels runs over: the sum of the channels times `mix`. Then, with a span of 0,
// its differences, and else its rounded running mean. The span is a power of two.
Eigen::ArrayXd series_signal(const RowMatrix& levels, const RowVector& mix, Index span);

// How many positions at either end are left out by kernels that must not overhang the signal.
inline Index series_margin(Index length, Index dilation) {
  return std::min(kSeriesTaps / 2 * dilation, (length - 1) / 2);
}

}  // namespace randnet
