// Whether the rounding of features or of their Gram matrix may have cost a fit accuracy.
#pragma once

#include "fit/training_data.hpp"
#include "search/path.hpp"

namespace randnet {

// A direct link that is scaled up has almost no penalty left. This gives it the small ridge that
// keeps weight off its rounding. `moments` are those of the scaled `features`.
void damp_rounding(const Features& features, Index rows, Moments& moments);

// `search` is the path of a search for alpha, or is empty.
bool rounding_matters(const Context& context, PathSolver& solver, const Solution& solution,
                      const Path& search, const TrainingData& data, const Features& features);

}  // namespace randnet
