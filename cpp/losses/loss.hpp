// The losses that moments do not determine. Each is a convex function l(z) of a row's scores, that
// is never negative. A fit minimises twice their weighted sum plus the penalty, which is the scale
// of a deviance and of the squared error.
#pragma once

#include "data/dataset.hpp"

namespace randnet {

enum class LossKind {
  squared_error,
  logistic,
  softmax,
  huber,
  pinball,  // a solver minimises the next in its place, and narrows the rounding as it goes
  poisson,
  gamma,
  rounded_pinball,
};

// A predicted mean is at most the exponential of this, which a float can hold.
inline constexpr double kLargestLogMean = 88;

// Weighted sums over rows, so those of a fold are the total's less its test rows'. With u = l'(z):
struct LossSums {
  double value = 0;     // of l
  double smoothed = 0;  // of the smooth stand-in for l, of which u is the derivative
  double slack = 0;     // of l(z) + l*(u) - u z, the rows' part of the duality gap
  RowVector curvature;  // of l'', for each score
  // Of u: for the softmax over the rows of each class, and else over its positive and its negative
  // values. The columns' sums are the intercept's gradient.
  Matrix balance;
  Matrix gradient;  // H'u

  // Adds `sign` times the other. Sums that are empty count as zero.
  void add(const LossSums& other, double sign = 1);
};

struct Loss {
  LossKind kind = LossKind::squared_error;
  Index outputs = 0;    // scores: one for two classes, and one for each quantile of a list
  RowVector quantiles;  // for each score of a loss with widths; Huber's are 0.5
  // For each score: Huber's threshold, or the distance from its kink within which the pinball loss
  // is rounded off.
  RowVector widths;
  RowVector target_scales;  // empty, or what each score's targets are multiplied by

  [[nodiscard]] bool has_widths() const {
    return kind == LossKind::huber || kind == LossKind::pinball ||
           kind == LossKind::rounded_pinball;
  }
  [[nodiscard]] bool has_log_link() const {
    return kind == LossKind::poisson || kind == LossKind::gamma;
  }
  [[nodiscard]] bool is_of_classes() const {
    return kind == LossKind::logistic || kind == LossKind::softmax;
  }

  // From a dataset's columns to one for each score.
  [[nodiscard]] RowMatrix targets_for(RowMatrix columns) const;

  // Replaces the scores by their weighted derivatives, and gives all sums but the gradient. If
  // `shrink` is not empty, each u is first multiplied by its factor for that row of `balance`.
  LossSums differentiate(RowMatrix& scores, const RowMatrix& targets, const Vector& weights,
                         const Matrix& shrink = {}) const;

  // Factors of at most 1 that make the derivatives add up to zero. A dual point must do so if there
  // is an intercept, and shrinking keeps it where l* is finite.
  [[nodiscard]] Matrix balancing_shrink(const Matrix& balance) const;
};

}  // namespace randnet
