// For one set of moments: choose alpha and the rank, calibrate, and solve.
#pragma once

#include "readout/predict.hpp"
#include "selection/calibration.hpp"
#include "selection/path.hpp"
#include "selection/plan.hpp"
#include "selection/spread.hpp"

namespace randnet {

// What is known of the rows behind some moments.
struct Evidence {
  Features features;
  Index rows;
  Vector class_weights;       // empty unless the targets are one class a row
  const SampleIndex* sample;  // null without sampled_rows
  std::optional<Dataset> sampled_rows;
  std::optional<Dataset> all_rows;  // without them, the SVD route goes through G
  std::vector<Split> given_splits;  // of all_rows
  std::optional<Dataset> gaps;      // the rows that lack a target, each once
  // If the user has one: the score of held-out predictions, or one score for each output.
  std::function<RowVector(const HeldOut&, const Calibration&)> scorer;
  // fit_readout sets these two.
  RowVector known_weights;  // of each output's cells that are not missing
  bool is_rescaled = false;
};

// What a solve can take over from earlier work. Each part may be empty.
struct HeadStart {
  Matrix weights;  // a nearby W
  std::optional<Guess> guess;
  std::unique_ptr<SummedSplit> split;  // of the sampled rows
};

// What the user should be told.
struct Doubts {
  bool lacks_corner = false;      // of the L-curve
  bool rounding_matters = false;  // the disturbance of G may have cost accuracy
  bool is_at_peak = false;        // no penalty, and about as many features as rows
  // The largest deviation of a feature over the median one, if the route cannot span that.
  std::optional<double> imbalance;
  bool is_zero = false;      // so the model predicts a constant
  bool is_unscored = false;  // no rows could be held out for the scorer
  // With either of these, the calibration is a typical one and was not fitted.
  bool has_few_sampled_rows = false;
  std::optional<Index> class_not_held_out;
};

struct Fit {
  Solution solution;
  RowVector intercept;
  Factors factors;
  double alpha_max = 0;  // of the problem as it was given
  double link_scale = 1;
  double error = kInfinity;  // held out, if anything was chosen by it
  Path path;
  Index most_singular_values = 0;  // of a point of the path
  Scheme scheme = Scheme::gcv;
  bool is_by_corner = false;
  Calibration calibration;
  Spread spread;
  Doubts doubts;
  bool needs_more_digits = false;  // whether a finer precision is worth a new fit
};

// Whether rounding, and not the limit on iterations, kept it from its tolerance.
bool is_stuck(const Solution& solution, const Stopping& stopping);

Fit choose_and_solve(const Context& context, const Request& request,
                     std::shared_ptr<const Moments> moments, const Evidence& evidence,
                     HeadStart start);

}  // namespace randnet
