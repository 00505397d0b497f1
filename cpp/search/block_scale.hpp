// A block of features may need another penalty than the rest. The ratio of the two is chosen here,
// as a scale of the block, and the search for alpha then settles their common level.
#pragma once

#include "search/path.hpp"

namespace randnet {

struct BlockChoice {
  double scale = 1;                   // one of the block's penalty_scales
  std::optional<Guess> guess;         // the best ridge at that scale
  std::unique_ptr<FoldMoments> fold;  // the split that chose it, before any scaling
};

// Chooses by the error of ridge on the honest hold-out among `rows`, which must be among those of
// `moments`. The targets count as multiplied by `target_scales`, unless that is empty.
BlockChoice choose_block_scale(const Context& context, const Moments& moments,
                               const Features& features, const Block& block, const Dataset& rows,
                               const RowVector& target_scales);

}  // namespace randnet
