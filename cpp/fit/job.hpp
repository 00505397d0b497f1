// What goes into the fit of a readout, and what comes out.
#pragma once

#include "calibration/residual_scale.hpp"
#include "fit/plan.hpp"
#include "readout/predict.hpp"

namespace randnet {

// The user's score of held-out predictions: one number, or one for each output.
using UserScorer = std::function<RowVector(const HeldOut&, const Calibration&)>;

// The plan and the rows, at one precision and one scaling.
struct Job {
  const Plan& plan;
  TrainingData data;
  Features features;
  std::shared_ptr<const Moments> moments;  // of all rows, with any missing targets imputed
  RowVector known_weights;                 // for each output, the weight of its known cells
  UserScorer scorer;                       // may be empty

  // The rows that the plan's splits divide. There are none under GCV without a sample.
  [[nodiscard]] Dataset split_rows() const {
    return (plan.splits_all_rows ? data.all_rows : data.sampled_rows).value_or(Dataset());
  }
  // The features of the rows that a HeldOut names. It outlives the job, though not the rows.
  [[nodiscard]] auto feature_reader() const {
    const bool are_stored = plan.splits.scheme == Scheme::leave_one_out && moments->rows;
    return [stored = are_stored ? moments : nullptr, used = features, all = split_rows()](
               const Context& context, const std::vector<Index>& rows) -> RowMatrix {
      if (!stored) return features_of_rows(context, used, all, rows);
      return stored->rows->features(rows, Eigen::placeholders::all).rowwise() +
             stored->feature_mean;
    };
  }
};

// What a solve can take over from earlier work. Each part may be empty.
struct WarmStart {
  Matrix weights;  // a nearby W
  std::optional<Guess> guess;
  std::unique_ptr<FoldMoments> fold;  // of the sampled rows
};

// What a fit was calibrated on, from which the mean of several fits can be calibrated too.
struct CalibrationData {
  HeldOut held;  // in the targets' own units; empty if nothing was held out
  std::optional<Calibrate> kind;
  Matrix discriminant;  // the map that those rows judged, whether or not they took it
  std::function<RowMatrix(const Context&, const std::vector<Index>&)> features_of;  // such rows
};

struct Fit {
  Solution solution;
  RowVector intercept;
  Factors factors;
  double alpha_max = 0;  // of the problem as it was given
  RowVector block_scales;

  double error = kInfinity;  // as in Choice
  Path path;
  Scheme scheme = Scheme::gcv;     // that gave the errors of the path
  bool is_by_corner = false;       // whether the path is an L-curve
  Index most_singular_values = 0;  // of a point of the path

  Calibration calibration;
  Matrix discriminant;  // the map of the scores that the calibration is for; may be empty
  RowVector offsets;    // that calibrate quantiles; may be empty
  RowVector widths;     // of a loss that has them
  ResidualScale residual_scale;
  CalibrationData calibrated_on;
  Diagnostics diagnostics;
  Precision precision = Precision::float64;  // of the features that it was solved for
  bool needs_more_digits = false;            // whether rounding has harmed it
  std::optional<Precision> next_precision;   // if so, the plan's next one
};

}  // namespace randnet
