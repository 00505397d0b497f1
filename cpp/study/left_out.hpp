// Exact leave-one-out for ridge, the pseudoinverse and the nuclear norm, from one decomposition.
//
// Leaving out a row is the same as keeping it with its target moved, by r, to its own left-out
// prediction. So G and its eigenbasis stay, and only C changes, by the rank-one term w h r'. For
// fixed ridges, r is Sherman and Morrison's closed form along each output direction. For a fixed r,
// Newton's method finds the nuclear norm's ridges. The objective is convex in the two together and
// they hardly interact, so a few alternations from the full solution close the row's duality gap.
#pragma once

#include "solver/path_solver.hpp"

namespace randnet {

struct LeftOut {
  RowMatrix scores;     // n x q
  Vector duality_gaps;  // the relative duality gap of each row's fit; 0 for a closed form
};

// Rows go out one at a time, even if they have copies.
LeftOut leave_each_out(const Context& context, const Features& features, const Dataset& data,
                       const SolverOptions& options, double alpha);

}  // namespace randnet
