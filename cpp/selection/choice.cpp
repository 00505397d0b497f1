#include "selection/choice.hpp"

#include <algorithm>
#include <numbers>

#include "moments/accumulate.hpp"
#include "selection/missing_targets.hpp"
#include "selection/rounding.hpp"
#include "selection/tuning.hpp"
#include "solver/radius.hpp"
#include "support/products.hpp"

namespace randnet {
namespace {

void use_svd(const Context& context, Solver& solver, const Evidence& evidence) {
  const Problem& problem = solver.problem();
  if (problem.is_dual()) {
    solver.use_svd_of_rows(context);
  } else if (evidence.all_rows) {
    const Matrix factor =
        triangular_factor(context, evidence.features, *evidence.all_rows, problem.has_intercept());
    const Index width = problem.width();
    solver.use(svd_spectrum(context, problem, factor.topLeftCorner(width, width),
                            factor.topRightCorner(width, problem.outputs())),
               Route::svd);
  }
}

std::optional<double> imbalance(const Problem& problem, Route route) {
  std::vector<double> varying;
  for (const double squares : problem.diagonal()) {
    if (squares > 0) varying.push_back(squares);
  }
  if (varying.empty() || route == Route::cholesky) return std::nullopt;
  const auto median = varying.begin() + (std::ssize(varying) - 1) / 2;
  std::nth_element(varying.begin(), median, varying.end());
  const double ratio = problem.diagonal().maxCoeff() / *median;
  const double widest_span = route == Route::svd ? 1e22 : 1e11;  // of eigenvalues
  return ratio > widest_span ? std::optional(std::sqrt(ratio)) : std::nullopt;
}

Spread spread_of(const Context& context, const Problem& problem, const Evidence& evidence,
                 const Tuning& tuning, const Fit& fit) {
  const Moments& moments = problem.moments();
  const auto features_of = [&](const std::vector<Index>& chosen) -> RowMatrix {
    const auto rows = tuning.held.rows.empty() ? chosen : picked(tuning.held.rows, chosen);
    if (fit.scheme == Scheme::leave_one_out && moments.rows) {
      return moments.rows->features(rows, Eigen::placeholders::all).rowwise() +
             moments.feature_mean;
    }
    std::vector<Index> order = evenly_thinned(std::ssize(rows), std::ssize(rows));
    std::ranges::sort(order, {}, [&](Index k) { return rows[k]; });  // the folds follow each other
    RowMatrix found(rows.size(), problem.width());
    found(order, Eigen::placeholders::all) = features_for_moments(
        context, evidence.features, tuning.rows.inputs.select(picked(rows, order)));
    return found;
  };
  const RowVector deviations =
      moments.target_squares.cwiseQuotient(evidence.known_weights).cwiseSqrt();
  return fit_spread(context, tuning.held, fit.solution.weights, deviations, features_of);
}

// On targets without noise a search runs down to alphas at which rounding defeats the certificate.
// Stronger ones then do as well, for as long as they miss no more than a millionth of the variance.
void back_off_until_certified(const Context& context, Solver& solver, Index rank, Fit& fit) {
  const Stopping& stopping = solver.options().stopping;
  if (!is_stuck(fit.solution, stopping)) return;
  double tried = fit.solution.alpha;
  for (auto point = fit.path.rbegin(); point != fit.path.rend(); ++point) {
    if (point->alpha < 3 * tried) continue;
    if (point->error > fit.error + 1e-6 * fit.path.front().error) return;
    tried = point->alpha;
    Solution stronger = solver.solve(context, tried, rank);
    if (stronger.certificate.gap > stopping.tolerance) continue;
    fit.solution = std::move(stronger);
    return;
  }
}

}  // namespace

bool is_stuck(const Solution& solution, const Stopping& stopping) {
  return solution.certificate.gap > stopping.tolerance &&
         std::ssize(solution.gaps) < stopping.max_iterations;
}

Fit choose_and_solve(const Context& context, const Request& request,
                     std::shared_ptr<const Moments> moments, const Evidence& evidence,
                     HeadStart start) {
  const Plan plan(request, evidence.rows, moments->width(), moments->outputs());
  const bool by_svd = plan.route() == Route::svd;
  SolverOptions options = request.options;
  // The SVD is chosen for its digits, so held rows are not rounded for it. Nor are they around
  // gaps, whose rows must be the very ones in G.
  if (!(by_svd || evidence.gaps) || !moments->rows)
    options.precision = evidence.features.precision();
  if (start.guess && request.rule == AlphaRule::search) options.likely_ridge = start.guess->ridge;
  Solver solver(context, std::move(moments), options);
  const Problem& problem = solver.problem();
  if (start.weights.rows() == problem.width() && start.weights.cols() == problem.outputs()) {
    solver.start_from(std::move(start.weights));
  }
  if (by_svd) use_svd(context, solver, evidence);

  Fit fit;
  Tuning tuning{request.candidates};
  Strength& strength = tuning.strength;
  strength = {0, std::min(request.rank.value_or(problem.outputs()), problem.outputs()),
              request.alpha_of_each};
  std::optional<GapSolver> around;
  if (evidence.gaps) around.emplace(gap_solver(context, solver, evidence.features, *evidence.gaps));
  if (request.rule == AlphaRule::lcurve) {
    fit.path = norm_path(context, solver, strength.rank);
    const std::optional<PathPoint> corner = lcurve_corner(fit.path);
    fit.is_by_corner = corner.has_value();
    fit.doubts.lacks_corner = !corner;
    if (corner) tuning.candidates = {corner->alpha};
  } else if (request.rule == AlphaRule::radius) {
    // The two columns of two classes are opposite, so their difference is longer than they are.
    const double stretch = evidence.class_weights.size() == 2 ? std::numbers::sqrt2 : 1;
    fit.solution = solve_within_radius(context, solver, request.radius / stretch);
    tuning.candidates = {fit.solution.alpha};
  }
  if (tuning.candidates.size() == 1) strength.alpha = tuning.candidates.front();
  if (request.validates()) {
    tune(context, request, plan, evidence, std::move(start), solver, around ? &*around : nullptr,
         tuning, fit);
  }
  if (around) {
    fit.solution = around->solve(context, strength);
  } else if (request.rule != AlphaRule::radius) {
    fit.solution = solver.solve(context, strength);
    if (request.rule == AlphaRule::search && problem.is_precise()) {
      back_off_until_certified(context, solver, strength.rank, fit);
    }
  }

  const Matrix shift = multiply(context, problem.feature_origin(), fit.solution.weights);
  fit.intercept = problem.target_origin() - shift;
  if (around) fit.intercept += fit.solution.shift;
  require(fit.solution.weights.allFinite() && fit.intercept.allFinite(),
          "The fit overflowed; rescale X, y or sample_weight towards 1.");
  if (tuning.held.weights.size() > 0)
    fit.spread = spread_of(context, problem, evidence, tuning, fit);
  if (!evidence.is_rescaled) fit.alpha_max = problem.alpha_max(context);
  fit.doubts.imbalance = imbalance(problem, fit.solution.route);
  const auto rows = evidence.all_rows ? std::optional(evidence.rows) : std::nullopt;
  fit.doubts.rounding_matters = rounding_matters(context, solver, fit.solution, fit.path, rows,
                                                 evidence.features.map()->bounds().exact);
  // Features that span fewer directions than there are rows cannot pass through them all.
  const Index spanned = solver.is_diagonalised() ? solver.spectrum().resolved() : problem.width();
  const Index margin = std::max(problem.width() / 20, Index{1});
  fit.doubts.is_at_peak = request.is_unpenalised() &&
                          std::abs(evidence.rows - problem.width()) <= margin &&
                          spanned >= evidence.rows - 1 - margin;
  return fit;
}

}  // namespace randnet
