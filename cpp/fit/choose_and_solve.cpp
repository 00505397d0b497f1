#include "fit/choose_and_solve.hpp"

#include <algorithm>
#include <numbers>

#include "calibration/discriminant.hpp"
#include "fit/rounding.hpp"
#include "fit/validate.hpp"
#include "moments/accumulate.hpp"
#include "search/lcurve.hpp"
#include "solver/radius_solver.hpp"
#include "support/products.hpp"
#include "system/dual_system.hpp"
#include "system/gram_system.hpp"
#include "validation/masked_folds.hpp"

namespace randnet {

namespace {

SolverOptions options_of(const Job& job, const std::optional<Guess>& guess) {
  SolverOptions options = job.plan.solver;
  // A dual system stays in float64 for an SVD, which is chosen for its accuracy, and with missing
  // targets, where the incomplete rows must match the system's rows exactly.
  const bool keeps_digits = job.moments->rows && job.plan.system != SystemKind::gram;
  options.precision = keeps_digits ? Precision::float64 : job.features.precision();
  if (guess && job.plan.search.rule == AlphaRule::search) options.likely_ridge = guess->ridge;
  return options;
}

std::unique_ptr<System> make_system(const Context& context, const Job& job,
                                    const SolverOptions& options) {
  const bool centred = options.fit_intercept;
  if (job.plan.system != SystemKind::svd) {
    return system_of(context, job.moments, centred, options.precision);
  }
  if (job.moments->rows) {
    return std::make_unique<DualSystem>(context, job.moments, centred, options.precision, true);
  }
  // Dask's and a device's moments may hold sums where the plan expected rows.
  if (!job.data.all_rows) return std::make_unique<GramSystem>(context, job.moments, centred);
  const Matrix factor = triangular_factor(context, job.features, *job.data.all_rows, centred);
  const Index width = job.features.width();
  return std::make_unique<QrSystem>(context, job.moments, centred,
                                    factor.topLeftCorner(width, width),
                                    factor.topRightCorner(width, job.data.outputs));
}

// The plan's search, with alpha fixed if the L-curve, a radius or a fixed rule decides it. For a
// radius, this also stores the final solution in `fit`.
Search fix_alpha_without_validation(const Context& context, const Job& job, PathSolver& solver,
                                    Fit& fit) {
  Search search = job.plan.search;
  if (search.rule == AlphaRule::lcurve) {
    fit.path = norm_path(context, solver, search.rank.value_or(job.data.outputs));
    const std::optional<PathPoint> corner = lcurve_corner(fit.path);
    fit.is_by_corner = corner.has_value();
    fit.diagnostics.lacks_corner = !corner;
    if (corner) search.candidates = {corner->alpha};
  } else if (search.rule == AlphaRule::radius) {
    // With an intercept, two classes have the weights [-w w]. The radius applies to their
    // difference 2 w, whose norm is sqrt(2) times as large.
    const double stretch = job.data.class_weights.size() == 2 ? std::numbers::sqrt2 : 1;
    fit.solution = RadiusSolver(solver, search.radius / stretch).solve(context, {});
    search.candidates = {fit.solution.alpha};
  }
  if (search.candidates.empty() && job.plan.splits.scheme == Scheme::fixed_rule) {
    search.candidates = {alpha_by_rule(context, solver)};
  }
  return search;
}

// On targets without noise a search runs down to alphas at which rounding defeats the certificate.
// A stronger alpha is then used, if it adds under a millionth of the variance to the held-out
// error.
void back_off_until_certified(const Context& context, PathSolver& solver, Index rank, Fit& fit) {
  const Stopping& stopping = solver.options().stopping;
  if (!fit.solution.is_stuck(stopping)) return;
  const System& system = solver.system();
  const double variance = system.output_squares().mean() / system.moments().weight;
  double tried = fit.solution.alpha;
  for (auto point = fit.path.rbegin(); point != fit.path.rend(); ++point) {
    if (point->alpha < 3 * tried) continue;
    if (point->error > fit.error + 1e-6 * variance) return;
    tried = point->alpha;
    Solution stronger = make_solver(solver)->solve(context, {tried, rank});
    if (stronger.certificate.duality_gap > stopping.tolerance) continue;
    fit.solution = std::move(stronger);
    return;
  }
}

RowVector intercept_of(const Context& context, const System& system, const Solution& solution) {
  const Matrix mean_score = multiply(context, system.feature_origin(), solution.weights);
  RowVector intercept = system.target_origin() - mean_score;
  if (solution.intercept_shift.size() > 0) intercept += solution.intercept_shift;
  require(solution.weights.allFinite() && intercept.allFinite(),
          "The fit overflowed; rescale X, y or sample_weight towards 1.");
  return intercept;
}

ResidualScale residual_scale_of(const Context& context, const Job& job, const HeldOut& held,
                                const Matrix& weights) {
  const Moments& moments = *job.moments;
  const auto features_of = [&](const std::vector<Index>& chosen) -> RowMatrix {
    return job.feature_reader()(context, held.rows.empty() ? chosen : picked(held.rows, chosen));
  };
  const RowVector deviations = moments.target_squares.cwiseQuotient(job.known_weights).cwiseSqrt();
  return fit_residual_scale(context, held, weights, deviations, features_of);
}

void diagnose(const Context& context, const Job& job, PathSolver& solver, Fit& fit) {
  Diagnostics& found = fit.diagnostics;
  found.imbalance = imbalance(solver.system(), fit.solution.route);
  found.rounding_matters =
      rounding_matters(context, solver, fit.solution, fit.path, job.data, job.features);
  found.is_at_peak = job.plan.search.candidates == std::vector{0.0} &&
                     is_at_interpolation_peak(solver, job.data.rows);
  found.is_zero = fit.solution.weights.isZero(0);
}

}  // namespace

Fit choose_and_solve(const Context& context, const Job& job, WarmStart start,
                     bool finds_alpha_max) {
  const Plan& plan = job.plan;
  const SolverOptions options = options_of(job, start.guess);
  PathSolver path(context, make_system(context, job, options), options);
  const System& system = path.system();
  if (start.weights.size() > 0) path.start_from(std::exchange(start.weights, {}));
  std::optional<MaskedSolver> masked;
  if (plan.system == SystemKind::masked) {
    const Dataset& rows = *job.data.incomplete_rows;
    masked.emplace(context, path,
                   incomplete_rows(context, path, job.features, rows, rows.read_weights()));
  }

  Fit fit{.scheme = plan.splits.scheme, .diagnostics = plan.diagnostics};
  const Search search = fix_alpha_without_validation(context, job, path, fit);
  const Strength given{search.candidates.empty() ? 0 : search.candidates.front(),
                       search.rank.value_or(system.outputs()), search.alpha_of_each};
  auto [choice, calibration, held] =
      validate(context, job, search, given, std::move(start), path, masked ? &*masked : nullptr);
  fit.error = choice.error;
  fit.calibration = std::move(calibration);
  if (!fit.is_by_corner && !choice.path.empty()) fit.path = std::move(choice.path);

  if (masked) {
    fit.solution = masked->solve(context, choice.strength);
  } else if (search.rule != AlphaRule::radius) {
    fit.solution = make_solver(path)->solve(context, choice.strength);
    if (search.rule == AlphaRule::search && system.is_precise()) {
      back_off_until_certified(context, path, choice.strength.rank, fit);
    }
  }
  fit.intercept = intercept_of(context, system, fit.solution);
  if (plan.discriminates) {
    const Matrix map = discriminant_map(context, system, fit.solution.weights);
    // Without held-out rows, an earlier fit has settled it.
    if (held.weights.size() == 0 || discriminates_better(context, held, map, fit.calibration)) {
      fit.discriminant = map;
    }
    fit.calibrated_on.discriminant = map;
  } else if (plan.fits_residual_scale && held.weights.size() > 0) {
    fit.residual_scale = residual_scale_of(context, job, held, fit.solution.weights);
  }
  fit.calibrated_on.held = std::move(held);
  if (finds_alpha_max) fit.alpha_max = system.alpha_max(context);
  diagnose(context, job, path, fit);
  return fit;
}

}  // namespace randnet
