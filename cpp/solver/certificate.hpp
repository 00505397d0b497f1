// Duality gaps: proof, from the moments alone, of how far an objective is above its minimum.
//
// With R = C - G W, and each gap arranged so that its large terms cancel analytically:
//
//     nuclear   (1 - s)^2 loss + alpha ||W||_* - 2 s <R, W>,    s = min(1, alpha / (2 ||R||_2))
//     ridge     ||R - alpha W||^2 / alpha
//     radius    2 (tau ||R||_2 - <R, W>)
//
// Near a perfect fit rounding swamps all three. A floor of 16 eps (t + trace(G) ||W||^2), the
// rounding of the objective itself, is therefore taken off the gap before it is made relative.
#pragma once

#include "solver/options.hpp"
#include "system/system.hpp"

namespace randnet {

struct Certificate {
  double loss = 0;
  double duality_gap = 0;  // relative to the objective
};

// Terms of the objective that the caller already has, or that W and R do not determine.
struct Known {
  std::optional<double> loss;          // where targets are missing
  std::optional<double> nuclear_norm;  // or an upper bound on it
};

// A rank penalty is certified by its ridge solution, and an unpenalised fit as ridge with alpha 0.
Certificate certify(const Context& context, const System& system, Penalty penalty, double alpha,
                    const Matrix& weights, const Matrix& residual, const Known& known = {});

// Ridge with an alpha for each output. The gap is the largest of theirs, so units do not matter.
Certificate certify_each(const System& system, const RowVector& alphas, const Matrix& weights,
                         const Matrix& residual, const RowVector& losses);

Certificate certify_radius(const Context& context, const System& system, double radius,
                           const Matrix& weights, const Matrix& residual);

}  // namespace randnet
