// A small dense problem:  minimise x'Kx / 2 - y'x  over  lower <= x <= upper,  with K >= 0.
#pragma once

#include "support/context.hpp"

namespace randnet {

// A feasible point, with the gradient Kx - y there.
struct BoxPoint {
  Vector x, gradient, lower, upper;

  [[nodiscard]] bool is_free(Index i) const { return lower[i] < x[i] && x[i] < upper[i]; }

  // How fast the objective falls as x[i] moves the best way that it may; <= 0 at the optimum.
  [[nodiscard]] double violation(Index i) const {
    return std::max(x[i] < upper[i] ? -gradient[i] : -kInfinity,
                    x[i] > lower[i] ? gradient[i] : -kInfinity);
  }

  [[nodiscard]] Index worst() const {
    Index worst = 0;
    for (Index i = 1; i < x.size(); ++i) {
      if (violation(i) > violation(worst)) worst = i;
    }
    return worst;
  }
};

// Moves `point` downhill until no violation exceeds `tolerance`, or a bounded effort is spent.
// Curvature below `noise` times K's diagonal is taken for rounding.
void improve(const Context& context, const Matrix& kernel, BoxPoint& point, double tolerance,
             double noise);

}  // namespace randnet
