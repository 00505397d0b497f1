// From a dataset of the rows that have gaps to solver/gaps.hpp, for the whole problem and for
// folds.
#pragma once

#include "selection/validator.hpp"
#include "solver/gaps.hpp"

namespace randnet {

struct KnownTargets {
  RowVector weights, means;  // of each output's known cells
};

// `complete` has the rows without gaps. Throws if an output has no value at all.
KnownTargets known_targets(const Moments& complete, const Dataset& gaps);

// `filled` solves the problem of all rows, with the fill of `gaps` in them.
GapSolver gap_solver(const Context& context, Solver& filled, const Features& features,
                     const Dataset& gaps);

// Errors count the known cells alone. The trial needs splits.
std::unique_ptr<Validator> around_gaps(const Context& context, Solver& whole, GapSolver& of_whole,
                                       const Trial& trial, const Dataset& gaps);

}  // namespace randnet
