// The rows that a validator tests on, and its predictions for them.
#pragma once

#include "features/features.hpp"
#include "splits/split.hpp"
#include "system/system.hpp"

namespace randnet {

struct ValidationSet {
  const Features& features;
  const Dataset& data;  // some or all of the system's rows
  const SplitPlan& plan;
};

// Predictions for held-out rows. All use the final model's mean target: under a strong penalty, the
// differences between the folds' means would outweigh the signal.
struct HeldOut {
  RowMatrix scores;
  RowMatrix targets;
  Vector weights;
  Index distinct_rows = 0;
  std::vector<Index> rows;  // positions in the data; empty if they are all its rows, in order
  RowMatrix missing;        // 1 where a target is missing; may be empty

  // The weights as numbers of rows, for smoothing and tests that must not depend on their scale.
  [[nodiscard]] Eigen::ArrayXd row_counts() const {
    return weights.array() * (static_cast<double>(distinct_rows) / weights.sum());
  }
  // Multiplies the weights by these, unless they are empty.
  void reweight(const Vector& importance_weights);
};

// Some rows of the set, as yet without scores.
HeldOut unscored_hold_out(const Context& context, const ValidationSet& set,
                          std::vector<Index> rows);
// The same with the scores of `weights`, fitted on `trained`; `whole` gives the mean target.
HeldOut score_rows(const Context& context, const System& trained, const System& whole,
                   const Matrix& weights, const ValidationSet& set, std::vector<Index> rows);
HeldOut joined(const std::vector<HeldOut>& parts);

// As the moments see them. The rows may be in any order, as those of joined folds are.
RowMatrix features_of_rows(const Context& context, const Features& features, const Dataset& data,
                           const std::vector<Index>& rows);

}  // namespace randnet
