#include "losses/loss_solver.hpp"

#include <algorithm>

#include "losses/fenchel_gap.hpp"
#include "support/decompositions.hpp"

namespace randnet {
namespace {

constexpr int kStepsInIteration = 25, kMostRoughSteps = 100;
// The nuclear norm's softness on a path, as a share of the mean singular value.
constexpr double kRoughSoftness = 0.1;
// Along a direction whose singular value is under so many times the softness, the loss pulls less
// than the penalty does, so W is really zero there.
constexpr double kFaintValues = 5;

// Steps until the gap is likely to be `wanted`, or an iteration is over. Returns whether further
// steps can help.
bool advance(const Context& context, Descent& descent, const SmoothPenalty& penalty, double wanted,
             const Goal& goal) {
  const Iterate& point = descent.point();
  const Index retreats = descent.retreats();
  for (int steps = 0; steps < kStepsInIteration; ++steps) {
    if (!descent.step(context)) return false;
    if (likely_gap(context, penalty, point) <= wanted * point.objective() + goal.negligible) break;
  }
  const double gain = descent.expected_gain() / point.objective();
  const bool is_slowed = gain < 1e-7 && descent.retreats() - retreats > kStepsInIteration / 2;
  return gain > 1e-17 && !(is_slowed && goal.may_give_up);
}

}  // namespace

const LossSums& LossSolver::sums(const Context& context) {
  if (!sums_) sums_ = problem_.pass(context, {loss_, coefficients_});
  return *sums_;
}

void LossSolver::start_from(Matrix coefficients) {
  coefficients_ = std::move(coefficients);
  sums_.reset();
}

void LossSolver::set_loss(Loss loss) {
  loss_ = std::move(loss);
  sums_.reset();
}

void LossSolver::set_widths(RowVector widths) {
  loss_.widths = std::move(widths);
  sums_.reset();
}

void LossSolver::accept(const Iterate& point) {
  coefficients_ = point.coefficients;
  sums_ = point.sums;
}

SmoothPenalty LossSolver::smoothed(const Context& context, Penalty penalty, double alpha,
                                   double share) {
  if (penalty != Penalty::nuclear) return {penalty, alpha};
  const Vector values =
      rough_singular_values(context, coefficients_.topRows(coefficients_.rows() - 1));
  // W may be zero, so the loss gives a second scale.
  const double norm = std::max({values.sum(), 0.05 * sums(context).value / alpha, 1e-100});
  return {penalty, alpha, share * norm / static_cast<double>(values.size())};
}

void LossSolver::approach(const Context& context, const SmoothPenalty& penalty) {
  Descent descent(context, problem_, loss_, penalty, coefficients_, sums(context));
  // A change of alpha changes the objective by about the penalty, so that is the measure.
  const auto is_near = [&] {
    const Iterate& point = descent.point();
    return descent.expected_gain() <= 1e-3 * point.penalty.value + 1e-9 * point.objective();
  };
  for (int step = 0; step < kMostRoughSteps && (step < 2 || !is_near()); ++step) {
    if (!descent.step(context)) break;
  }
  accept(descent.point());
}

void LossSolver::approach(const Context& context, Penalty penalty, double alpha) {
  approach(context, smoothed(context, penalty, alpha, kRoughSoftness));
}

// Narrows the rounding of the pinball loss until its slack is within half of the tolerance.
void LossSolver::sharpen(const Context& context, const SmoothPenalty& penalty, double tolerance) {
  for (int round = 0; round < 20; ++round) {
    const Matrix weights = coefficients_.topRows(coefficients_.rows() - 1);
    const double allowed =
        tolerance / 2 * (sums(context).value + penalty.at(context, weights).value);
    if (!(sums(context).slack > allowed)) return;
    set_widths(loss_.widths *
               std::clamp(0.8 * std::sqrt(allowed / sums(context).slack), 0.25, 0.7));
    approach(context, penalty);
  }
}

std::pair<Solution, double> LossSolver::candidate(const Context& context,
                                                  const SmoothPenalty& penalty,
                                                  const Iterate& point) const {
  const Index width = point.coefficients.rows() - 1;
  Solution solution{.weights = point.weights(),
                    .alpha = penalty.alpha,
                    .rank_limit = std::min(width, loss_.outputs),
                    .intercept_shift = point.coefficients.row(width)};
  const Vector& values = point.penalty.singular_values;
  const Index rank = (values.array() > kFaintValues * penalty.softness).count();
  if (rank == values.size()) return {solution, point.objective()};
  const auto kept = point.penalty.directions.leftCols(rank);
  solution.weights = multiply(context, point.penalty.rotated.leftCols(rank), kept.transpose());
  solution.rank_limit = std::min(solution.rank_limit, rank);
  LossQuery query{loss_, point.coefficients};
  query.coefficients.topRows(width) = solution.weights;
  const double loss = problem_.pass(context, query).value;
  return {solution, loss + penalty.alpha / 2 * values.head(rank).sum()};
}

Solution LossSolver::solve(const Context& context, Penalty kind, double alpha, const Goal& goal) {
  // A finer smoothing would be lost in rounding.
  const double tolerance = std::max(goal.stopping.tolerance, 1e-7);
  double softness = kRoughSoftness;
  do {
    approach(context, smoothed(context, kind, alpha, softness));
    softness /= 8;
  } while (kind == Penalty::nuclear && softness > 8 * tolerance);
  softness = std::min(3 * tolerance, kRoughSoftness / 8);

  Solution solution;
  std::vector<double> gaps;
  std::optional<Descent> descent;
  SmoothPenalty penalty;
  double bound = 0, wanted = 0.7 * tolerance, objective = 0;
  for (bool can_move = true; can_move && std::ssize(gaps) < goal.stopping.max_iterations;) {
    if (!descent) {
      sharpen(context, penalty = smoothed(context, kind, alpha, softness), tolerance);
      descent.emplace(context, problem_, loss_, penalty, coefficients_, sums(context));
    }
    can_move = advance(context, *descent, penalty, wanted, goal);
    const Iterate& point = descent->point();
    accept(point);
    std::tie(solution, objective) = candidate(context, penalty, point);
    bound = std::max(bound, lower_bound(context, problem_, loss_, penalty, point));
    gaps.push_back(std::max(objective - bound - goal.negligible, 0.0) /
                   std::max(objective, 1e-300));
    context.report("iterations", std::ssize(gaps), 0);
    if (gaps.back() <= goal.stopping.tolerance) break;
    if (likely_gap(context, penalty, point) <= wanted * objective) wanted /= 2;

    // What smoothing alone adds to the gap, no further step can remove.
    const double of_softness = objective - point.objective() + point.penalty.value -
                               dot(point.penalty.gradient, point.weights());
    const bool is_too_soft = kind == Penalty::nuclear && of_softness > 0.3 * tolerance * objective;
    if (is_too_soft) softness /= 4;
    if (is_too_soft || point.sums.slack > 0.65 * tolerance * objective) {
      descent.reset();
      can_move = can_move || softness > 1e-12;
    }
  }
  solution.certificate = {2 * sums(context).value, gaps.back()};
  solution.duality_gaps = std::move(gaps);
  return solution;
}

}  // namespace randnet
