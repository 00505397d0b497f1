#include "selection/choice.hpp"

#include <algorithm>
#include <array>
#include <numbers>

#include "moments/accumulate.hpp"
#include "selection/rounding.hpp"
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

std::unique_ptr<Validator> make_validator(const Context& context, Solver& solver,
                                          const Features& features, const Dataset& rows,
                                          const Validation& validation,
                                          std::unique_ptr<SummedSplit> summed, bool is_search) {
  const auto& [scheme, splits, emphasis, observations] = validation;
  if (scheme == Scheme::gcv || scheme == Scheme::fixed_rule) {
    return generalized_cross_validation(solver, features, rows, observations);
  }
  if (scheme == Scheme::leave_one_out) {
    return leave_one_out(context, solver, features, rows, emphasis);
  }
  if (scheme == Scheme::given) summed.reset();  // those are splits of other rows
  // The user's folds may be of any size. A list of alphas keeps its meaning in scikit-learn.
  return cross_validation(context, solver, features, rows, emphasis, splits, std::move(summed),
                          is_search && scheme == Scheme::given);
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

// Of two classes. A threshold that was fitted to one would never predict the other.
std::optional<Index> class_not_held_out(const Dataset& rows, const std::vector<Split>& splits) {
  const std::vector<Index> classes = strata_of(rows.targets);
  std::array<bool, 2> is_held{};
  for (const Split& split : splits) {
    for (const Index row : split.test) is_held.at(classes.at(row)) = true;
  }
  for (Index row = 0; splits.empty() && row < rows.rows(); ++row) is_held.at(classes[row]) = true;
  if (is_held[0] && is_held[1]) return std::nullopt;
  return is_held[0] ? 1 : 0;
}

// Whether the held-out rows can calibrate. If not, `doubts` says why.
bool can_calibrate(const Evidence& evidence, const Dataset& rows, const Validation& validation,
                   Doubts& doubts) {
  const Vector& classes = evidence.class_weights;
  if (validation.scheme != Scheme::given) {
    require(evidence.sample != nullptr, "Calibration needs a sample of the rows.");
    doubts.has_few_sampled_rows =
        !evidence.sample->is_complete() && evidence.sample->size() < kFewestSampledRows;
    if (doubts.has_few_sampled_rows) return false;
  }
  if (classes.size() == 2 && classes.minCoeff() > 0) {
    doubts.class_not_held_out = class_not_held_out(rows, validation.splits);
  }
  return !doubts.class_not_held_out;
}

// Where nothing can be held out: enough to tame the weights, and little enough to fit every row.
double alpha_by_rule(const Problem& problem, Penalty penalty) {
  if (penalty == Penalty::nuclear) return 0.25 * problem.alpha_max();
  return problem.trace() / static_cast<double>(problem.dimension());
}

struct Choice {
  std::vector<double> alphas;  // one, once it is made
  Index rank;
  HeldOut held;  // for the spread, if it is wanted
  Dataset rows;  // that it was held out of
};

Spread spread_of(const Context& context, const Problem& problem, const Features& features,
                 const Choice& choice, const Fit& fit) {
  const Moments& moments = problem.moments();
  const auto features_of = [&](const std::vector<Index>& chosen) -> RowMatrix {
    RowMatrix found(chosen.size(), problem.width());
    context.parallel_for(ceil_div(found.rows(), kRowsInCache), [&](Index block, int) {
      const Index first = block * kRowsInCache,
                  count = std::min(kRowsInCache, found.rows() - first);
      std::vector<std::pair<Index, Index>> places;
      for (Index k = first; k < first + count; ++k) {
        places.emplace_back(choice.held.rows.empty() ? chosen[k] : choice.held.rows[chosen[k]], k);
      }
      if (fit.scheme == Scheme::leave_one_out && moments.rows) {
        for (const auto& [row, k] : places)
          found.row(k) = moments.rows->features.row(row) + moments.feature_mean;
        return;
      }
      std::ranges::sort(places);  // the folds follow each other
      std::vector<Index> rows(count);
      for (Index k = 0; k < count; ++k) rows[k] = places[k].first;
      RowMatrix computed(count, found.cols());
      features.compute<double>(choice.rows.inputs.select(rows), computed);
      for (Index k = 0; k < count; ++k) found.row(places[k].second) = computed.row(k);
    });
    return found;
  };
  return fit_spread(context, choice.held, fit.solution.weights, features_of);
}

// Settles what `choice` leaves open, and calibrates. The validator's memory is free again after it.
void validate(const Context& context, const Request& request, const Plan& plan,
              const Evidence& evidence, HeadStart start, Solver& solver, Choice& choice, Fit& fit) {
  const Problem& problem = solver.problem();
  const FeatureMap& map = *evidence.features.map();
  Validation validation{Scheme::gcv, {}, {}, static_cast<double>(evidence.rows)};
  Dataset rows;
  if (!evidence.given_splits.empty()) {
    rows = *evidence.all_rows;
    validation = {Scheme::given, evidence.given_splits};
    if (map.reserves_one_in() > 0) {
      validation.splits = on_reserved_rows(rows, map.reserves_one_in(), validation.splits);
    }
  } else if (evidence.sample != nullptr) {
    rows = *evidence.sampled_rows;
    validation = plan.validation(context, map, problem.moments(), *evidence.sample, rows);
  }
  fit.scheme = validation.scheme;

  const Penalty penalty = request.options.penalty;
  const bool by_rule = validation.scheme == Scheme::fixed_rule;
  if (by_rule && choice.alphas.empty()) choice.alphas = {alpha_by_rule(problem, penalty)};
  const auto rank = request.rank || by_rule ? std::optional(choice.rank) : std::nullopt;
  const bool choosing = choice.alphas.size() != 1 || (penalty == Penalty::rank && !rank);
  const Calibrate kind = evidence.class_weights.size() > 0 ? Calibrate::classes : Calibrate::labels;
  const bool calibrating =
      request.calibrates && can_calibrate(evidence, rows, validation, fit.doubts);
  if (request.calibrates && !calibrating) fit.calibration = typical_calibration(kind);
  if (!choosing && !calibrating) return;

  const auto validator = make_validator(context, solver, evidence.features, rows, validation,
                                        std::move(start.split), request.rule == AlphaRule::search);
  if (choosing) {
    std::reverse(choice.alphas.begin(), choice.alphas.end());
    Path path;
    if (!choice.alphas.empty()) {
      path = validator->evaluate(context, choice.alphas, rank);
    } else if (start.guess && !solver.is_spectral() && !validator->forgets()) {
      const double alpha = start.guess->alpha(penalty);
      path = search_near(context, problem, penalty, *validator, rank, alpha);
    } else {
      path = search_path(context, problem, penalty, *validator, rank);
    }
    const PathPoint best = choice.alphas.empty() ? automatic_point(path) : best_point(path);
    fit.error = best.error;
    choice = {{best.alpha}, rank.value_or(std::max(best.rank, Index{1}))};
    if (!fit.is_by_corner) fit.path = std::move(path);
  }
  if (calibrating) {
    const HeldOut held = validator->predict(context, choice.alphas.front(), choice.rank);
    fit.calibration = kind == Calibrate::classes && map.has_local_units()
                          ? calibrate_with_bend(context, held)
                          : calibrate(context, held, kind);
  }
  if (request.measures_spread && !by_rule) {
    choice.held = validator->predict(context, choice.alphas.front(), choice.rank);
  }
  validator->pass_on();
  choice.rows = std::move(rows);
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
  // The SVD is chosen for its digits, so held rows are not rounded for it.
  if (!by_svd || !moments->rows) options.precision = evidence.features.precision();
  if (start.guess && request.rule == AlphaRule::search) options.likely_ridge = start.guess->ridge;
  Solver solver(context, std::move(moments), options);
  const Problem& problem = solver.problem();
  if (start.weights.rows() == problem.width() && start.weights.cols() == problem.outputs()) {
    solver.start_from(std::move(start.weights));
  }
  if (by_svd) use_svd(context, solver, evidence);

  Fit fit;
  Choice choice{request.candidates,
                std::min(request.rank.value_or(problem.outputs()), problem.outputs())};
  if (request.rule == AlphaRule::lcurve) {
    fit.path = norm_path(context, solver, choice.rank);
    const std::optional<PathPoint> corner = lcurve_corner(fit.path);
    fit.is_by_corner = corner.has_value();
    fit.doubts.lacks_corner = !corner;
    if (corner) choice.alphas = {corner->alpha};
  } else if (request.rule == AlphaRule::radius) {
    // The two columns of two classes are opposite, so their difference is longer than they are.
    const double stretch = evidence.class_weights.size() == 2 ? std::numbers::sqrt2 : 1;
    fit.solution = solve_within_radius(context, solver, request.radius / stretch);
    choice.alphas = {fit.solution.alpha};
  }
  if (request.validates())
    validate(context, request, plan, evidence, std::move(start), solver, choice, fit);
  if (request.rule != AlphaRule::radius) {
    fit.solution = solver.solve(context, choice.alphas.front(), choice.rank);
  }
  if (request.rule == AlphaRule::search && problem.is_precise()) {
    back_off_until_certified(context, solver, choice.rank, fit);
  }

  const Matrix shift = multiply(context, problem.feature_origin(), fit.solution.weights);
  fit.intercept = problem.target_origin() - shift;
  require(fit.solution.weights.allFinite() && fit.intercept.allFinite(),
          "The fit overflowed; rescale X, y or sample_weight towards 1.");
  if (choice.held.weights.size() > 0) {
    fit.spread = spread_of(context, problem, evidence.features.for_moments(), choice, fit);
  }
  fit.alpha_max = problem.alpha_max();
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
