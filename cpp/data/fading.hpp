// Weights under a half-life, which halve with each so many rows that follow.
#pragma once

#include "support/types.hpp"

namespace randnet {

// The least factor on a weight. Less would not count in any sum, and would slow the arithmetic.
inline constexpr double kFadedOut = 0x1p-70;

struct FadedWeights {
  Vector weights;         // the last row keeps its own
  double earlier_factor;  // for the weights of all rows before these
};

// A row without weight ages no other.
inline FadedWeights fade(Vector weights, double half_life) {
  double age = 0;
  const auto factor = [&] { return std::max(std::exp2(-age / half_life), kFadedOut); };
  for (double& weight : weights.reverse()) {
    if (weight == 0) continue;
    weight *= factor();
    ++age;
  }
  return {std::move(weights), factor()};
}

}  // namespace randnet
