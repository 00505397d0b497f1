// Whether the rounding of features or of their Gram matrix may have cost a fit accuracy.
#pragma once

#include "search/path.hpp"

namespace randnet {

// `search` is the path of a search for alpha, or is empty. `rows` is the number of training rows,
// if it is known.
bool rounding_matters(const Context& context, PathSolver& solver, const Solution& solution,
                      const Path& search, std::optional<Index> rows, const Features& features);

}  // namespace randnet
