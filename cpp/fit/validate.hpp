// What held-out rows settle: alpha, the rank and the calibration.
#pragma once

#include "fit/job.hpp"

namespace randnet {

struct Validated {
  Choice choice;
  Calibration calibration;
  HeldOut
      held;  // the predictions at that strength, if the plan calibrates or fits a residual scale
};

// Chooses what `search` leaves open, starting from `given`. `masked` is null unless targets are
// missing. The validator's memory is free again afterwards.
Validated validate(const Context& context, const Job& job, const Search& search,
                   const Strength& given, WarmStart start, PathSolver& solver,
                   MaskedSolver* masked);

}  // namespace randnet
