// The choice of alpha by held-out loss. Each alpha costs passes over the rows, so the search walks
// from a guess to the nearest minimum. The nuclear norm's guess comes from the best ridge.
#pragma once

#include "search/search.hpp"
#include "validation/refitted_folds.hpp"

namespace randnet {

struct RidgeRange {
  double first;                                      // strong enough to leave a smooth problem
  double least;                                      // below which a ridge is lost in rounding
  std::function<double(double)> degrees_of_freedom;  // of a ridge, roughly
};

struct LossChoice {
  double alpha = 0;
  Path path;
  Matrix coefficients;  // the mean of the folds' at that alpha
  RowMatrix scores;     // of the held rows
};

// The user's score of the held rows' scores, in which more is better. It may be empty.
using ScoresScorer = std::function<double(const RowMatrix&)>;

// Among the candidates, if there are any.
LossChoice choose_by_loss(const Context& context, RefittedFolds& folds, Penalty penalty,
                          const std::vector<double>& candidates, const RidgeRange& range,
                          const ScoresScorer& scorer);

}  // namespace randnet
