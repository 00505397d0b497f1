// What a solver is asked to do.
#pragma once

#include <optional>

#include "features/precision.hpp"

namespace randnet {

enum class Penalty { none, ridge, nuclear, rank };

enum class SolverKind {
  newton,    // for the nuclear norm
  admm,      // for the nuclear norm, by Split Bregman
  ridge,     // reuses a basis or factor from validation, or else is cholesky
  cholesky,  // one factorisation, for one alpha
  spectral,  // in the complete eigenbasis
};

struct Stopping {
  double tolerance = 1e-6;  // on the relative duality gap
  int max_iterations = 200;
};

struct SolverOptions {
  Penalty penalty = Penalty::nuclear;
  SolverKind kind = SolverKind::newton;
  bool fit_intercept = true;
  std::optional<double> mu;  // ADMM's step parameter; without one it adapts
  Stopping stopping;
  Precision precision = Precision::float64;  // at which a dual system is formed
  std::optional<double> likely_ridge;        // where to factor first, if a search has a guess
};

// How strongly W is penalised.
struct Strength {
  double alpha = 0;
  Index rank = 0;  // for a rank penalty
  RowVector each;  // if not empty, ridge's alpha for each output; `alpha` is then the least

  [[nodiscard]] Strength times(double share) const { return {share * alpha, rank, share * each}; }
  // The outputs' own alphas if they have them, and else `shared` for each.
  [[nodiscard]] RowVector each_or(double shared, Index outputs) const {
    return each.size() > 0 ? each : RowVector::Constant(outputs, shared);
  }
};

}  // namespace randnet
