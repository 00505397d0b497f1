// The choice of each block's penalty scale, under an automatic alpha.
#pragma once

#include "fit/job.hpp"

namespace randnet {

// The best of the fits that it tries. `start` is a nearby W, or is empty.
Fit solve_at_best_scales(const Context& context, const Job& job, const Matrix& start);

}  // namespace randnet
