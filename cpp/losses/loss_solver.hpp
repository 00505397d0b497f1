// Minimises 2 sum(weight l(z)) + alpha ||W||^2, or the same with alpha ||W||_*, by passes over
// rows.
// The certificate is of the loss and the penalty themselves, so their smoothing is reduced until it
// hardly counts.
#pragma once

#include "losses/descent.hpp"
#include "solver/solution.hpp"

namespace randnet {

struct Goal {
  Stopping stopping;
  double negligible = 0;     // an objective that is all rounding
  bool may_give_up = false;  // once rounding slows it down, since a finer precision can take over
};

class LossSolver {
 public:
  LossSolver(LossProblem problem, Loss loss, Matrix start)
      : problem_(std::move(problem)), loss_(std::move(loss)), coefficients_(std::move(start)) {}

  [[nodiscard]] const Matrix& coefficients() const { return coefficients_; }
  [[nodiscard]] const Loss& loss() const { return loss_; }
  const LossSums& sums(const Context& context);

  void start_from(Matrix coefficients);
  void set_loss(Loss loss);
  void set_widths(RowVector widths);
  void set_curvature(std::shared_ptr<const CurvatureRows> rows) {
    problem_.curvature = std::move(rows);
  }

  // Comes near enough to the minimum to compare this alpha with others.
  void approach(const Context& context, Penalty penalty, double alpha);
  // An iteration is a few steps and a certificate.
  Solution solve(const Context& context, Penalty kind, double alpha, const Goal& goal);

 private:
  SmoothPenalty smoothed(const Context& context, Penalty penalty, double alpha, double share);
  void approach(const Context& context, const SmoothPenalty& penalty);
  void sharpen(const Context& context, const SmoothPenalty& penalty, double tolerance);
  // The point without its faint directions, and its objective. It leaves the intercept as a shift.
  [[nodiscard]] std::pair<Solution, double> candidate(const Context& context,
                                                      const SmoothPenalty& penalty,
                                                      const Iterate& point) const;
  void accept(const Iterate& point);

  LossProblem problem_;
  Loss loss_;
  Matrix coefficients_;
  std::optional<LossSums> sums_;  // at those
};

}  // namespace randnet
