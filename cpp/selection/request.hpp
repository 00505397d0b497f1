// What the user asks of a readout. The plan settles whatever is left open.
#pragma once

#include "solver/solver.hpp"

namespace randnet {

enum class AlphaRule { search, candidates, lcurve, radius };

// Where the plan changes its mind. Tests lower these, to reach every branch with small jobs.
struct Thresholds {
  double large_job = 8e9;  // operations below which float64 takes well under a second
  // Up to these sides of G, one eigendecomposition is cheap, and five folds fit in about a
  // gigabyte.
  Index cheap_to_diagonalise = 1200;
  Index cheap_to_fold = 4096;
};

struct Request {
  SolverOptions options;
  AlphaRule rule = AlphaRule::search;
  std::vector<double> candidates;  // ascending; a single one fixes alpha
  bool is_per_output = false;      // whether each output has an alpha of its own
  RowVector alpha_of_each;         // if they were chosen earlier
  bool has_gaps = false;           // in the targets
  double radius = 0;
  std::optional<Index> rank;  // for a rank penalty; none lets it be chosen
  std::optional<Index> folds;
  std::optional<Precision> precision;
  bool calibrates = false;
  bool measures_spread = false;  // if it holds out rows anyway
  // As in rescaling.hpp. It goes with an automatic alpha, also one that was chosen earlier.
  bool rescales = false;
  std::optional<double> link_scale;  // none lets it be chosen
  Thresholds thresholds;

  // Whether alpha or the rank may be chosen by held-out error.
  [[nodiscard]] bool chooses() const {
    return rule == AlphaRule::search || rule == AlphaRule::lcurve || candidates.size() > 1 ||
           (options.penalty == Penalty::rank && !rank);
  }
  [[nodiscard]] bool validates() const { return chooses() || calibrates; }
  [[nodiscard]] bool is_unpenalised() const { return candidates == std::vector{0.0}; }
};

}  // namespace randnet
