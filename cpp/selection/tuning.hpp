// What held-out rows settle for one set of moments: alpha, the rank and the calibration.
#pragma once

#include "selection/choice.hpp"
#include "solver/gaps.hpp"

namespace randnet {

struct Tuning {
  std::vector<double> candidates;  // ascending; one, once alpha is settled
  Strength strength;
  HeldOut held;  // for the spread, if it is wanted
  Dataset rows;  // that it was held out of
};

// Settles what `tuning` leaves open, and fills in what `fit` says of that. `around` is null unless
// targets are missing. The validator's memory is free again after it.
void tune(const Context& context, const Request& request, const Plan& plan,
          const Evidence& evidence, HeadStart start, Solver& solver, GapSolver* around,
          Tuning& tuning, Fit& fit);

}  // namespace randnet
