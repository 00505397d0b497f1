// What is recorded of the solution at one alpha.
#pragma once

#include <optional>

#include "solver/fixed_directions.hpp"
#include "solver/path_solver.hpp"

namespace randnet {

struct PathPoint {
  double alpha = 0;
  double error = 0;  // held out: the mean square over rows and outputs
  Index rank = 0;
  double residual_norm = 0;
  double nuclear_norm = 0;
  double least_ridge = 0;
  Vector singular_values;       // the nonzero ones
  std::optional<double> score;  // the user's, in which more is better
};

// A path's solutions need only be good enough to rank the alphas. `leeway` is a duality gap that
// will also do.
Estimate path_estimate(const Context& context, PathSolver& solver, double alpha, double leeway = 0);

// A point without its error. A rank penalty is applied at `rank`.
PathPoint describe(const Context& context, const PathSolver& solver, double alpha,
                   const Estimate& estimate, Index rank);
// The same for the solution along `fixed` at `share` of the alpha, in at most `rank` directions.
PathPoint describe(const Context& context, const FixedDirections& fixed, Penalty penalty,
                   double alpha, Index rank, double share = 1);

// errors[r - 1] is the error at rank r. Gives `rank`, or else the smallest with the least error.
Index choose_rank(const Vector& errors, std::optional<Index> rank);

}  // namespace randnet
