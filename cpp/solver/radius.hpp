// Minimises loss(W) subject to ||W||_* <= radius.
//
// The norm of the penalised solution rises as alpha falls, so this is a search for the alpha that
// meets the radius. If least squares lies within it, that is the answer, and alpha is 0.
#pragma once

#include "solver/solver.hpp"

namespace randnet {

// The solver's penalty is nuclear. The result always lies within the radius.
Solution solve_within_radius(const Context& context, Solver& solver, double radius);

}  // namespace randnet
