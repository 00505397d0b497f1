// A problem in which some targets are missing, and leave the loss.
//
// Each output then has a Gram matrix of its own: the whole one, less the rows that lack it. But the
// loss over the known cells is the least loss over all cells for any values in the gaps, and for
// given values the whole G solves it. So conjugate gradients run on those values, at a cost that
// does not depend on the number of patterns. Only under a penalty so weak that they crawl are the
// outputs' own matrices factored, as a preconditioner.
#pragma once

#include "solver/solver.hpp"
#include "support/cholesky.hpp"

namespace randnet {

// The most numbers in those factors.
inline constexpr double kMostGapFactors = 0x1p26;

// The rows that have gaps.
struct GapRows {
  RowMatrix features;  // from the problem's origin, in its eigenbasis
  Vector weights;
  Matrix missing;  // 1 in the gaps
  RowVector fill;  // what the moments hold there
};

class GapSolver {
 public:
  struct Found {
    Estimate estimate;
    RowVector shift;  // of the intercept
    Certificate certificate;
  };

  // `filled` is diagonalised, and must outlive this. Its penalty is ridge or the nuclear norm.
  GapSolver(const Context& context, const Solver& filled, GapRows rows);

  // Starts from the last solution.
  Found estimate(const Context& context, const Strength& strength, Effort effort);
  Solution solve(const Context& context, const Strength& strength);

 private:
  struct State {
    Estimate estimate;
    Matrix cross;
    RowVector energies, shift;
    Matrix slope;  // the values in the gaps less their predictions: half the gradient
  };

  State at(const Context& context, const Strength& strength, const Matrix& changes);
  // With the intercept that is best for the known cells. `losses` gets those of the outputs.
  Found judge(const Context& context, const Strength& strength, const State& state,
              RowVector& losses) const;
  void factor(const Context& context, const Strength& strength, const Estimate& estimate);
  // Exact for ridge, once there are factors.
  [[nodiscard]] Matrix newton_step(const Context& context, const Matrix& slope) const;
  [[nodiscard]] bool is_nuclear() const { return filled_.options().penalty == Penalty::nuclear; }

  const Solver& filled_;
  // All of these have the roots of the weights in them.
  RowMatrix features_;
  Vector roots_;
  Matrix missing_;  // but for this
  Matrix fills_;    // from the origin
  Matrix changes_;  // from the fills to the last solution's values
  Matrix lacking_;  // for each output, the sum of the features of the rows that lack it
  RowVector known_weights_;
  Matrix directions_;
  // For each output, (G + ridge)^-1/2 with the intercept last, and its own matrix in that scale.
  Matrix whitening_;
  std::vector<std::optional<Cholesky<double>>> factors_;
};

}  // namespace randnet
