// Whether the rounding of features or of their Gram matrix may have cost a fit accuracy.
#pragma once

#include "selection/path.hpp"

namespace randnet {

// `search` is the path of a search for alpha, or is empty. `rows` is their number, where known.
// The last `exact` features are not changed by rounding.
bool rounding_matters(const Context& context, Solver& solver, const Solution& solution,
                      const Path& search, std::optional<Index> rows, Index exact);

}  // namespace randnet
