// Linear differential equations at sampled points are least squares in the readout. A Gram matrix
// would lose half of the digits, so they are solved by a QR factor.
#pragma once

#include "equations/derivatives.hpp"

namespace randnet::equations {

// At each point, the sum of coefficient times derivative, over the terms and the outputs, should be
// the right side.
struct LinearEquation {
  RowMatrix points;
  std::vector<Axes> terms;
  RowMatrix coefficients;  // a column for each output of the first term, then of the second...
  Vector right_sides;
};

// The readout, with the intercepts as its last row. Each equation counts as much for each point.
Matrix solve_collocation(const Context& context, const SmoothUnits& units,
                         const std::vector<LinearEquation>& equations, Index outputs);

}  // namespace randnet::equations
