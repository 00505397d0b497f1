// The memory that a fit will take, from its shape alone, so that a job too large is refused at
// once.
#pragma once

#include "fit/request.hpp"

namespace randnet {

// Throws if the fit needs a larger decomposition than LAPACK can make.
void require_feasible(const Request& request, const Shape& shape);

// The peak memory of a fit. `splits` counts the user's folds, and is 0 without any.
double bytes_to_fit(const Request& request, const Shape& shape, Index splits);
// What the incomplete rows take beside that.
double bytes_to_mask(const Request& request, const Shape& shape, Index splits);
// The peak memory of adding two sets of moments that together have this shape.
double bytes_to_add(const Shape& shape);

}  // namespace randnet
