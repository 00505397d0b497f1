// A penalty weighs features and targets by their units. An automatic alpha should not depend on
// those, so it is chosen and applied in a rescaled job, and the solution is scaled back.
#pragma once

#include "fit/job.hpp"

namespace randnet {

// What the blocks of H and the columns of T are multiplied by.
struct Scales {
  RowVector blocks;
  RowVector targets;  // may be empty
};

// Factors that give every target the same variance and keep the sum of the variances. Empty if
// there is nothing to even out: one target, or 0/1 targets, which already share a unit.
RowVector equalising_target_scales(const Job& job);

RowVector scales_of_features(const FeatureMap& map, const RowVector& of_blocks);

// The moments of H diag(features) and T diag(targets).
Moments rescaled(const Context& context, Moments moments, const RowVector& features,
                 const RowVector& targets);

// The result is in the units of `job`.
Fit solve_rescaled(const Context& context, const Job& job, const Scales& scales, WarmStart start);

}  // namespace randnet
