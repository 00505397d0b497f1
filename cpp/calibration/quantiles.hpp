// A fitted quantile leans towards its training rows, so new rows fall outside it too often.
#pragma once

#include "validation/held_out.hpp"

namespace randnet {

// What to add to each column of predictions, so that its share of the held-out targets lies below.
// It is 0 for a median, and where too few rows lie beyond the quantile to tell.
RowVector quantile_offsets(const HeldOut& held, const RowVector& quantiles);

}  // namespace randnet
