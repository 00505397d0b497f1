#include "losses/fenchel_gap.hpp"

#include <algorithm>

#include "support/decompositions.hpp"

namespace randnet {
namespace {

// What the nuclear norm needs the derivatives to be multiplied by.
double feasible_share(const Context& context, const SmoothPenalty& penalty,
                      const Matrix& gradient) {
  if (penalty.kind != Penalty::nuclear) return 1;
  return std::min(penalty.alpha / 2 / spectral_norm(context, gradient), 1.0);
}

}  // namespace

double lower_bound(const Context& context, const LossProblem& problem, const Loss& loss,
                   const SmoothPenalty& penalty, const Iterate& point) {
  const Matrix& balance = point.sums.balance;
  Matrix shrink = problem.has_intercept ? loss.balancing_shrink(balance)
                                        : Matrix::Ones(balance.rows(), balance.cols());
  shrink *= feasible_share(context, penalty, point.sums.gradient);
  const LossSums dual = problem.pass(context, {loss, point.coefficients, shrink});
  const double of_rows = dual.value - dual.slack - dot(dual.gradient, point.weights()) -
                         dual.balance.colwise().sum().dot(point.coefficients.bottomRows(1).row(0));
  // `of_rows` is concave in the derivatives and at least 0 without any, so shrinking them further
  // leaves at least that share of it.
  return penalty.kind == Penalty::nuclear
             ? feasible_share(context, penalty, dual.gradient) * of_rows
             : of_rows - dual.gradient.squaredNorm() / (2 * penalty.alpha);
}

double likely_gap(const Context& context, const SmoothPenalty& penalty, const Iterate& point) {
  if (penalty.kind != Penalty::nuclear) {
    return point.sums.slack + point.gradient.squaredNorm() / (2 * penalty.alpha);
  }
  const double share = feasible_share(context, penalty, point.sums.gradient);
  return point.sums.slack + point.penalty.value +
         share * dot(point.sums.gradient, point.weights()) +
         std::pow(1 - share, 2) * point.sums.value;
}

}  // namespace randnet
