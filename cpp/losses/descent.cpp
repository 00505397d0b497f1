#include "losses/descent.hpp"

#include <algorithm>

#include "losses/inverse_hessian.hpp"

namespace randnet {
namespace {

// ClassBlocks cost as much as some steps, or with few outputs as many, and most descents end
// sooner.
bool renews_blocks(Index step, Index outputs) {
  const Index first = 4 + 24 / outputs;
  return step >= first && (step - first) % 12 == 0;
}

// How many earlier steps are remembered, for coefficients of this size.
Index history_length(Index coefficients) {
  return std::clamp((Index{1} << 23) / coefficients, Index{4}, Index{12});
}

}  // namespace

Descent::Descent(const Context& context, const LossProblem& problem, Loss loss,
                 SmoothPenalty penalty, Matrix start, LossSums sums)
    : problem_(problem),
      loss_(std::move(loss)),
      penalty_(penalty),
      point_(evaluate(context, std::move(start), std::move(sums))) {
  require(std::isfinite(point_.smoothed()) && point_.gradient.allFinite(),
          "The fit overflowed; rescale X, y or sample_weight towards 1.");
  choose_direction(context);
}

Iterate Descent::evaluate(const Context& context, Matrix coefficients,
                          std::optional<LossSums> sums) const {
  Iterate point{std::move(coefficients)};
  point.sums = sums ? std::move(*sums) : problem_.pass(context, {loss_, point.coefficients});
  point.penalty = penalty_.at(context, point.weights());
  point.gradient.resizeLike(point.coefficients);
  point.gradient << point.sums.gradient + point.penalty.gradient,
      point.sums.balance.colwise().sum() * (problem_.has_intercept ? 1.0 : 0.0);
  return point;
}

void Descent::choose_direction(const Context& context) {
  Matrix rest = -point_.gradient;
  std::vector<double> shares;
  for (const Secant& secant : history_) {
    shares.push_back(dot(secant.step, rest) / secant.product);
    rest -= shares.back() * secant.change;
  }
  const InverseHessian inverse(context, problem_.preconditioner, loss_, point_.sums, penalty_,
                               point_.penalty, blocks_);
  direction_ = inverse.times(context, rest);
  if (history_.empty()) return;
  const Secant& last = history_.front();
  direction_ *= last.product / inverse.form(context, last.change);
  for (Index k = std::ssize(history_) - 1; k >= 0; --k) {
    const Secant& secant = history_[k];
    direction_ += (shares[k] - dot(secant.change, direction_) / secant.product) * secant.step;
  }
}

std::optional<Iterate> Descent::line_search(const Context& context) {
  const double slope = dot(point_.gradient, direction_);
  double length = 1;
  for (int trials = 0; trials < 20 && slope < 0 && direction_.allFinite(); ++trials, ++retreats_) {
    Iterate trial = evaluate(context, point_.coefficients + length * direction_);
    const double rise = trial.smoothed() - point_.smoothed();
    const double last_slope = dot(trial.gradient, direction_);
    if (!std::isfinite(rise + last_slope)) {
      length /= 30;
      continue;
    }
    // Near the minimum the slopes still show a fall that is lost in the rounding of the values.
    const bool is_level = rise <= 1e-7 * point_.smoothed() && last_slope <= -0.8 * slope;
    if (rise <= 1e-4 * length * slope || is_level) return trial;
    length *= std::clamp(slope / (2 * (slope - rise / length)), 0.1, 0.5);
  }
  return std::nullopt;
}

bool Descent::step(const Context& context) {
  std::optional<Iterate> next = line_search(context);
  if (!next && !history_.empty()) {
    history_.clear();
    choose_direction(context);
    next = line_search(context);
  }
  if (!next) return false;
  Secant secant{next->coefficients - point_.coefficients, next->gradient - point_.gradient};
  secant.product = dot(secant.step, secant.change);
  const bool has_moved = !secant.step.isZero(0);
  if (secant.product > 0) history_.push_front(std::move(secant));
  if (std::ssize(history_) > history_length(direction_.size())) history_.pop_back();
  point_ = std::move(*next);
  if (problem_.curvature && renews_blocks(++steps_, loss_.outputs)) {
    blocks_.reset();
    blocks_ = ClassBlocks::at(context, problem_.preconditioner, *problem_.curvature, loss_,
                              point_.coefficients, typical_ridge(point_.penalty.ridges),
                              problem_.has_intercept);
  }
  choose_direction(context);
  return has_moved;
}

}  // namespace randnet
