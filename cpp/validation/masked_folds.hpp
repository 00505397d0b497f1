// From a dataset of incomplete rows to what a masked system needs of them.
#pragma once

#include "system/masked_system.hpp"
#include "validation/fold.hpp"

namespace randnet {

// Diagonalises `solver`, whose system must include these rows, with `weights` and their imputed
// values.
IncompleteRows incomplete_rows(const Context& context, PathSolver& solver, const Features& features,
                               const Dataset& incomplete, Vector weights);

}  // namespace randnet
