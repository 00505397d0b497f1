// Ridge or the nuclear norm on a masked system: conjugate gradients on the imputed values, at a
// cost that does not depend on the pattern of the mask. Only under a penalty so weak that they
// crawl are the outputs' own Gram matrices factored, as a preconditioner.
#pragma once

#include "solver/solver.hpp"
#include "system/masked_system.hpp"

namespace randnet {

struct MaskedEstimate {
  Estimate estimate;
  RowVector intercept_shift;
  Certificate certificate;
};

class MaskedSolver final : public Solver {
 public:
  // `imputed` solves the system with the imputed values in it. It is diagonalised, and must outlive
  // this.
  MaskedSolver(const Context& context, const PathSolver& imputed, IncompleteRows rows);

  // Starts from the last solution.
  MaskedEstimate estimate(const Context& context, const Strength& strength, Effort effort);
  Solution solve(const Context& context, const Strength& strength) override;

 private:
  // The best W for one choice of the imputed values.
  struct Iterate {
    MaskedSystem::Imputation imputation;
    Estimate estimate;
    Matrix gradient;
  };

  Iterate iterate_at(const Context& context, const Strength& strength, const Matrix& changes);
  [[nodiscard]] Certificate certificate_of(const Context& context, const Strength& strength,
                                           const Matrix& coordinates,
                                           const MaskedSystem::KnownCells& known) const;
  void precondition(const Context& context, const Strength& strength, const Estimate& estimate);
  [[nodiscard]] bool is_nuclear() const { return imputed_.options().penalty == Penalty::nuclear; }

  const PathSolver& imputed_;
  MaskedSystem masked_;
  Matrix changes_;     // from the first imputed values to those of the last solution
  Matrix directions_;  // of the last nuclear estimate
};

}  // namespace randnet
