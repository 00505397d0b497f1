// The solvers of loss(W) + alpha ||W||_*.
#pragma once

#include <optional>

#include "solver/solver.hpp"

namespace randnet {

// Newton's method of newton.hpp, in the eigenbasis or in a subspace.
class NewtonSolver final : public PenaltySolver {
 public:
  using PenaltySolver::PenaltySolver;
  Solution solve(const Context& context, const Strength& strength) override;

 private:
  Solution minimise(const Context& context, double alpha) override;
  std::optional<Solution> solve_in_factors(const Context& context, double alpha);
};

// ADMM, as admm.hpp describes it.
class AdmmSolver final : public PenaltySolver {
 public:
  using PenaltySolver::PenaltySolver;

 private:
  Solution minimise(const Context& context, double alpha) override;
};

}  // namespace randnet
