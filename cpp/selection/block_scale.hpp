// A layer with two kinds of unit needs a penalty for each. Their ratio is chosen here, as a scale
// of the second block, and the search for alpha then finds their common level.
#pragma once

#include "moments/moments.hpp"

namespace randnet {

// One of the map's link_scales(), by the error of ridge on the reserved rows among `rows`, which
// must be among those of `moments`.
double choose_block_scale(const Context& context, const Moments& moments, const Features& features,
                          const Dataset& rows);

}  // namespace randnet
