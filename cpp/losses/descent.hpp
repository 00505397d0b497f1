// L-BFGS on a smooth loss and a smooth penalty. Each step starts from the InverseHessian of the
// current point. In a long descent on classes, that has the ClassBlocks of a recent one.
#pragma once

#include <deque>

#include "losses/class_blocks.hpp"
#include "losses/smooth_penalty.hpp"

namespace randnet {

struct LossProblem {
  Pass pass;
  const Preconditioner& preconditioner;
  bool has_intercept;
  std::shared_ptr<const CurvatureRows> curvature;  // only for classes
};

struct Iterate {
  Matrix coefficients;  // as in LossQuery
  LossSums sums;
  PenaltyTerms penalty;
  Matrix gradient;  // of their smooth sum, in the shape of the coefficients

  [[nodiscard]] Matrix weights() const { return coefficients.topRows(coefficients.rows() - 1); }
  [[nodiscard]] double smoothed() const { return sums.smoothed + penalty.smoothed; }
  [[nodiscard]] double objective() const { return sums.value + penalty.value; }
};

class Descent {
 public:
  // `sums` are those of the loss at `start`.
  Descent(const Context& context, const LossProblem& problem, Loss loss, SmoothPenalty penalty,
          Matrix start, LossSums sums);

  [[nodiscard]] const Iterate& point() const { return point_; }
  // How far the objective is thought to be above its minimum. It is no bound.
  [[nodiscard]] double expected_gain() const { return -dot(point_.gradient, direction_) / 2; }
  // Returns false if rounding leaves no way down.
  bool step(const Context& context);
  // How many trial steps were too long, so far.
  [[nodiscard]] Index retreats() const { return retreats_; }

 private:
  struct Secant {
    Matrix step, change;  // of the coefficients, and of the gradient
    double product;
  };

  [[nodiscard]] Iterate evaluate(const Context& context, Matrix coefficients,
                                 std::optional<LossSums> sums = {}) const;
  std::optional<Iterate> line_search(const Context& context);
  void choose_direction(const Context& context);

  const LossProblem& problem_;
  Loss loss_;
  SmoothPenalty penalty_;
  Iterate point_;
  std::deque<Secant> history_;  // the latest first
  Matrix direction_;
  std::optional<ClassBlocks> blocks_;
  Index steps_ = 0, retreats_ = 0;
};

}  // namespace randnet
