// How one readout will be fitted. It is made once, without reading the moments, and the stages
// after it only carry it out. It follows from rules and never from timings, so fits are
// reproducible.
#pragma once

#include "calibration/log_odds.hpp"
#include "fit/diagnostics.hpp"

namespace randnet {

// Each of these uses the dual system if the moments hold rows.
enum class SystemKind {
  gram,
  svd,     // from a QR factor, or from the held rows
  masked,  // some targets are missing
};

enum class ValidatorKind {
  gcv,
  leave_one_out,
  leave_one_out_in_blocks,
  folds,
  fixed_direction_folds,
  masked_folds,
};

struct Plan {
  std::vector<Precision> precisions;  // to try, fastest first
  Loss loss;                          // as yet without widths
  double most_kept_bytes = 0;
  SystemKind system = SystemKind::gram;
  SolverOptions solver;
  Search search;

  SplitPlan splits;
  bool splits_all_rows = false;  // or else the sample
  ValidatorKind validator = ValidatorKind::gcv;
  std::optional<Calibrate> calibration;  // to fit on held-out rows
  Calibration default_calibration;       // in its place; empty if none was asked for
  bool discriminates = false;            // if held-out rows prefer it, or there are none
  bool fits_residual_scale = false;

  bool equalises_targets = false;  // see rescaling.hpp
  RowVector block_scales;          // one for each block; empty if they are to be chosen
  Diagnostics diagnostics;
};

SolverOptions solver_options(const Request& request);

// Throws if the parts of `data` do not fit together.
Plan make_plan(const Context& context, const Request& request, const TrainingData& data,
               std::vector<Precision> precisions);

}  // namespace randnet
