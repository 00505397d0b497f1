// Which rows are held out.
#pragma once

#include <optional>
#include <vector>

#include "data/dataset.hpp"

namespace randnet {

// Rows of a dataset, ascending. Without `train`, training is on all moments less the test rows'.
struct Split {
  std::vector<Index> test;
  std::optional<std::vector<Index>> train;
};

// Under the first two, no rows are held out.
enum class Scheme { fixed_rule, gcv, leave_one_out, folds, hold_out, given };

struct SplitPlan {
  Scheme scheme = Scheme::gcv;
  std::vector<Split> splits;
  // If some strata are over-represented: how many times each row counts in errors and calibration,
  // the least being 1. Otherwise it is empty.
  Vector importance_weights;
  double observations = 0;  // how many independent rows GCV assumes
  // Whether the one split's test rows may be left out of the whole fit one at a time, by their
  // leverages, which saves solving a fold.
  bool by_leverages = false;
  // Whether a fold's alpha is scaled by its share of the total weight, as its loss is.
  bool shares_alpha = false;

  [[nodiscard]] bool holds_out() const { return scheme > Scheme::gcv; }
};

// The honest hold-out: the rows whose targets the layer never saw. See Partition.
std::vector<Index> honest_rows(const Dataset& rows, Partition partition);
// The user's splits, testing on those rows alone. They stay as they are if that leaves none.
std::vector<Split> on_honest_rows(const Dataset& rows, Partition partition,
                                  const std::vector<Split>& splits);

// Up to `most` of the numbers below `count`, or of `rows`, evenly spaced.
std::vector<Index> evenly_thinned(Index count, Index most);
std::vector<Index> evenly_thinned(const std::vector<Index>& rows, Index most);
// rows[place] for each of `places`.
std::vector<Index> picked(const std::vector<Index>& rows, const std::vector<Index>& places);

}  // namespace randnet
