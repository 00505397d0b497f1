// The scores from which Shapley values are estimated. A walk starts at a background row, takes the
// cells of the explained row one column at a time, and then gives them back in the same order. The
// way back is the reversed permutation, which makes the pair exact for interactions of two columns.
#pragma once

#include "readout/predict.hpp"

namespace randnet {

struct Walks {
  const RowMatrix& background;
  // A permutation of the columns for each walk. The walks start from the background rows in turn.
  const RowMatrixOf<Index>& orders;
  const std::vector<Index>& sources;  // the column that each of the map's inputs comes from
};

// For each row of `x` and each walk, 2 d + 1 rows: the scores at its start, and after each step.
RowMatrix scores_of_walks(const Context& context, const Features& features, const Readout& readout,
                          const Rows& x, const Walks& walks);

}  // namespace randnet
