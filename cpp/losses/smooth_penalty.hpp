// Half of a penalty, as a smooth function of W. In the nuclear norm, each singular value s becomes
// sqrt(s^2 + softness^2) - softness.
#pragma once

#include "solver/options.hpp"
#include "support/context.hpp"

namespace randnet {

struct PenaltyTerms {
  double value = 0, smoothed = 0;
  Matrix gradient;
  // The gradient is that of a ridge with a strength of its own along each of these output
  // directions. They are empty if the outputs themselves will do.
  Matrix directions;
  RowVector ridges;
  // Only for the nuclear norm: W times those directions, and the lengths of these columns.
  Matrix rotated;
  Vector singular_values;
};

struct SmoothPenalty {
  Penalty kind = Penalty::ridge;
  double alpha = 0, softness = 0;

  [[nodiscard]] PenaltyTerms at(const Context& context, const Matrix& weights) const;
};

}  // namespace randnet
