// The classical parts of one window's forecast: its seasons and its level. Each step is explained
// by earlier steps alone, so the past that is left looks like the future that is left.
#pragma once

#include "support/types.hpp"

namespace randnet::forecast {

// In all of these, NaN is a missing step, and the first step is not missing.

// The seasonal part of each step of `past`, and of `horizon` more. It is a weighted mean of the
// earlier cycles, with the memory and the shrinkage that would have served this window best.
Eigen::ArrayXd seasonal_part(const Eigen::ArrayXd& past, Index season, Index horizon);

inline constexpr Index kSmoothers = 8;
using Smoothers = Eigen::Array<double, kSmoothers, 1>;

// Exponential smoothing at several rates.
struct Levels {
  Smoothers last, shares;  // each rate's final level, and its weight by its errors
  Eigen::ArrayXd path;     // the level after each step, under those weights
};

Levels smoothed_levels(const Eigen::ArrayXd& past);

}  // namespace randnet::forecast
