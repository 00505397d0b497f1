// A layer with two kinds of unit needs a penalty for each. Their ratio is chosen here, as a scale
// of the second block, and the search for alpha then settles their common level.
#pragma once

#include "moments/moments.hpp"
#include "selection/path.hpp"

namespace randnet {

struct BlockChoice {
  double scale = 1;                    // one of the map's link_scales()
  std::optional<Guess> guess;          // at that scale
  std::unique_ptr<SummedSplit> split;  // that it was chosen on, before any scaling
};

// By the error of ridge on the reserved rows among `rows`, which must be among those of `moments`.
// The targets count as multiplied by `target_scales`, unless that is empty.
BlockChoice choose_block_scale(const Context& context, const Moments& moments,
                               const Features& features, const Dataset& rows,
                               const RowVector& target_scales);

}  // namespace randnet
