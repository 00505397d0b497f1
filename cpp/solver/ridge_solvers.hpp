// The solvers of loss(W) + alpha ||W||^2, and the two that wrap one of them.
#pragma once

#include "solver/solver.hpp"

namespace randnet {

// A division in the complete eigenbasis. It gives the solution of least norm if G is singular.
class SpectralSolver final : public PenaltySolver {
 public:
  using PenaltySolver::PenaltySolver;

 private:
  Solution minimise(const Context& context, double alpha) override {
    return minimise_in_eigenbasis(context, alpha);
  }
};

// One factorisation, with iterative refinement if that is in float32. An ill-conditioned system
// goes to the eigenbasis.
class CholeskySolver : public PenaltySolver {
 public:
  using PenaltySolver::PenaltySolver;

 protected:
  Solution minimise(const Context& context, double alpha) override;
};

// The same, unless validation has left a basis or a factor that is quicker to use.
class RidgeSolver final : public CholeskySolver {
 public:
  using CholeskySolver::CholeskySolver;

 private:
  Solution minimise(const Context& context, double alpha) override;
};

// An alpha for each output. A strength with one alpha for all goes to `shared`.
class PerOutputSolver final : public Solver {
 public:
  PerOutputSolver(PathSolver& path, std::unique_ptr<Solver> shared)
      : path_(path), shared_(std::move(shared)) {}
  Solution solve(const Context& context, const Strength& strength) override;

 private:
  PathSolver& path_;
  std::unique_ptr<Solver> shared_;
};

// Projects the solution of `ridge` as reduced_rank.hpp says. The certificate stays that solution's.
class ReducedRankSolver final : public Solver {
 public:
  ReducedRankSolver(PathSolver& path, std::unique_ptr<Solver> ridge)
      : path_(path), ridge_(std::move(ridge)) {}
  Solution solve(const Context& context, const Strength& strength) override;

 private:
  [[nodiscard]] Matrix leading_directions(const Context& context, const Solution& ridge,
                                          Index rank) const;

  PathSolver& path_;
  std::unique_ptr<Solver> ridge_;
};

}  // namespace randnet
