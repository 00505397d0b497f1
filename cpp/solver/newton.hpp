// Minimises loss(W) + alpha ||W||_* in the eigenbasis.
//
// For S = V diag(s) V' >= 0 (q x q), let column j of W V be the ridge fit s_j (s_j G + I)^-1 C v_j.
// The best S minimises the smooth convex f(S) = (alpha^2 / 4) tr S - <C, W(S)>, whose gradient is
// (alpha^2 / 4) I - R'R with R = C - G W.
//
// Given V, f splits into one scalar problem for each s_j, solved exactly. That sets the scale,
// makes s_j exactly zero where the rank drops, and revives a direction that a warm start had
// dropped. Newton-CG steps on S then only have to rotate V.
#pragma once

#include "solver/estimate.hpp"

namespace randnet {

struct NewtonOptions {
  Stopping stopping;
  // Carry on past the tolerance, to the limit of float64; it takes two or three more steps.
  bool polish = false;
};

// Needs alpha > 0. `start` holds the directions of a nearby solution, or is empty.
Estimate newton(const Context& context, const Spectrum& spectrum, double alpha,
                const NewtonOptions& options, const Matrix& start = {});

// The ridge for each output if V is held at the identity; infinite where W is then zero.
Vector best_ridges(const Context& context, const Spectrum& spectrum, double alpha);

}  // namespace randnet
