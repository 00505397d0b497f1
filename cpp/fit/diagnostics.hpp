// What the user should be told of a fit.
#pragma once

#include "fit/training_data.hpp"

namespace randnet {

struct Diagnostics {
  // The plan knows these. With either of the last two, typical_calibration replaces a fitted one.
  bool is_unscored = false;  // no rows could be held out for the scorer, or for a list of alphas
  bool has_few_sampled_rows = false;
  std::optional<Index> class_not_held_out;

  // These follow from the solution.
  bool lacks_corner = false;      // the L-curve has none
  bool rounding_matters = false;  // the rounding of G may have cost accuracy
  bool is_at_peak = false;        // there is no penalty, and about as many features as rows
  bool is_zero = false;           // W is zero, so the model predicts a constant
  // The ratio of the features' largest standard deviation to their median one, if it is too large
  // for the solver's route to resolve.
  std::optional<double> imbalance;
};

// Of two classes, one that no split tests on. A fitted threshold would never predict it.
std::optional<Index> class_not_held_out(const Dataset& rows, const std::vector<Split>& splits);

std::optional<double> imbalance(const System& system, Route route);

// Whether a fit without a penalty can only just pass through all of its `rows`.
bool is_at_interpolation_peak(const PathSolver& solver, Index rows);

}  // namespace randnet
