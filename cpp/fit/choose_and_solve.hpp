// Carries out the plan at one scaling: chooses alpha and the rank, calibrates, and solves.
#pragma once

#include "fit/job.hpp"

namespace randnet {

// `finds_alpha_max` is false for a rescaled job, whose alpha_max would mean nothing to the user.
Fit choose_and_solve(const Context& context, const Job& job, WarmStart start, bool finds_alpha_max);

}  // namespace randnet
