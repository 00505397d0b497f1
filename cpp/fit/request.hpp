// What the user asks of a readout. The plan settles whatever is left open.
#pragma once

#include <algorithm>

#include "losses/loss.hpp"
#include "search/search.hpp"

namespace randnet {

enum class Method { automatic, newton, admm, cholesky, svd };

// The job sizes at which the plan changes method. Tests lower these, to reach every branch with
// small jobs.
struct Thresholds {
  double large_job = 2e9;  // operations below which float64 costs less than choosing alpha does
  // Up to these sizes of G, one eigendecomposition is cheap, and five folds fit in about a
  // gigabyte.
  Index cheap_to_diagonalise = 1200;
  Index cheap_to_fold = 4096;
  double most_kept_bytes = 0x1p30;  // of features, between the passes of a loss
};

struct Request {
  LossKind loss = LossKind::squared_error;  // the softmax stands for any log loss
  RowVector quantiles;                      // of the pinball loss: one, or a list for one target
  Penalty penalty = Penalty::nuclear;
  Method method = Method::automatic;
  bool fit_intercept = true;
  std::optional<double> mu;
  Stopping stopping;
  Search search;
  std::optional<Index> folds;
  std::optional<Precision> precision;
  bool has_scorer = false;
  bool calibrates = false;
  bool keeps_discriminant = false;   // that an earlier fit chose
  bool fits_residual_scale = false;  // if rows are held out anyway
  bool rescales = false;   // see rescaling.hpp; also under an alpha that was chosen earlier
  RowVector block_scales;  // of the last blocks, if they were chosen earlier
  Thresholds thresholds;

  [[nodiscard]] bool needs_passes() const { return loss != LossKind::squared_error; }
  // Whether alpha or the rank may be chosen by held-out error.
  [[nodiscard]] bool chooses() const {
    return search.rule != AlphaRule::radius && !search.is_settled(penalty);
  }
  [[nodiscard]] bool validates() const { return chooses() || calibrates; }
  [[nodiscard]] bool is_unpenalised() const { return search.candidates == std::vector{0.0}; }
  [[nodiscard]] bool wants_svd() const {
    return method == Method::svd || (method == Method::automatic && penalty == Penalty::none);
  }
};

// The size of a job, which is known before its layer is drawn.
struct Shape {
  Index rows = 0, width = 0, outputs = 0;
  Index incomplete_rows = 0;  // how many of the rows lack a target

  // The size of G, or of H H' if that is smaller.
  [[nodiscard]] Index gram_size() const { return std::min(rows, width); }
};

}  // namespace randnet
