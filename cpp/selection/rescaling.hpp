// A penalty weighs features and targets by their units. An automatic alpha should not depend on
// those, so it is chosen and applied in a rescaled problem, and the solution is scaled back.
#pragma once

#include "moments/moments.hpp"

namespace randnet {

// Factors that give every target the same variance and keep their sum. Empty if there is nothing to
// even out: one target, or 0/1 targets, which already share a unit. `known_weights` are those of
// each output's cells that are not missing.
RowVector even_target_scales(const Moments& moments, const RowVector& known_weights);

// The factor at which the last `links` features, a direct link, outweigh the units so far that they
// take up all that is linear. It is 1 if either block is constant.
double dominant_link_scale(const Moments& moments, Index links);

// C, about the means or else about zero.
Matrix cross_of(const Context& context, const Moments& moments, bool centred);

// The moments of H diag(features) and T diag(targets).
Moments rescaled(const Context& context, Moments moments, const RowVector& features,
                 const RowVector& targets);

}  // namespace randnet
