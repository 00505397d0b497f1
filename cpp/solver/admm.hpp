// Gogna and Majumdar's Split Bregman method for loss(W) + alpha ||W||_*. From Y = B = 0:
//
//     W = (G + mu I)^-1 (C + mu (Y - B))        by conjugate gradients
//     Y = shrink(W + B, alpha / (2 mu))
//     B = B + W - Y
//
// A given mu runs exactly this. Without one, the iteration is over-relaxed, and mu follows the
// balance of the primal and dual residuals.
#pragma once

#include <optional>
#include <vector>

#include "solver/options.hpp"
#include "system/system.hpp"

namespace randnet {

struct Shrunk {
  Matrix matrix;
  Vector values;  // its nonzero singular values
};

// Lowers every singular value by `threshold`, and drops those that reach zero.
Shrunk shrink(const Context& context, const Matrix& matrix, double threshold);

struct AdmmResult {
  Shrunk weights;                    // Y
  std::vector<double> duality_gaps;  // after each iteration
};

AdmmResult admm(const Context& context, const System& system, double alpha,
                std::optional<double> fixed_mu, const Stopping& stopping);

}  // namespace randnet
