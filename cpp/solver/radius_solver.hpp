// Minimises loss(W) subject to ||W||_* <= radius.
//
// The norm of the penalised solution rises as alpha falls, so this is a search for the alpha that
// meets the radius. If least squares lies within it, that is the answer, and alpha is 0.
#pragma once

#include "solver/solver.hpp"

namespace randnet {

class RadiusSolver final : public Solver {
 public:
  // The penalty of `path`, which must outlive this, is the nuclear norm.
  RadiusSolver(PathSolver& path, double radius) : path_(path), radius_(radius) {}
  // It finds its own alpha, and ignores `strength`. The result always lies within the radius.
  Solution solve(const Context& context, const Strength& strength) override;

 private:
  PathSolver& path_;
  double radius_;
};

}  // namespace randnet
