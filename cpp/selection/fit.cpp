#include "selection/fit.hpp"

#include <algorithm>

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
  } else if (evidence.all_rows != nullptr) {
    const Matrix factor =
        triangular_factor(context, evidence.features, *evidence.all_rows, problem.has_intercept());
    const Index width = problem.width();
    solver.use(svd_spectrum(context, problem, factor.topLeftCorner(width, width),
                            factor.topRightCorner(width, problem.outputs())),
               "svd");
  }
}

std::unique_ptr<Validator> make_validator(const Context& context, Solver& solver,
                                          const Evidence& evidence, const Selection& selection) {
  const auto& [features, rows, emphasis, all_rows] = evidence;
  switch (selection.validation) {
    case Validation::leave_one_out: return leave_one_out(context, solver, features, rows, emphasis);
    case Validation::splits:
      return cross_validation(solver, features, rows, emphasis, selection.splits);
    default: return generalized_cross_validation(solver, features, rows);
  }
}

double imbalance(const Problem& problem) {
  std::vector<double> varying;
  for (const double squares : problem.diagonal()) {
    if (squares > 0) varying.push_back(squares);
  }
  if (varying.empty()) return 1;
  const auto median = varying.begin() + (std::ssize(varying) - 1) / 2;
  std::nth_element(varying.begin(), median, varying.end());
  return problem.diagonal().maxCoeff() / *median;
}

}  // namespace

Fit fit_readout(const Context& context, std::shared_ptr<const Moments> moments,
                const Evidence& evidence, const SolverOptions& options, const Selection& selection,
                const Matrix& start) {
  const bool by_svd = options.method == Method::svd ||
                      (options.method == Method::automatic && options.penalty == Penalty::none);
  SolverOptions at_precision = options;
  // The SVD is chosen for its digits, so held rows are not rounded for it.
  if (!by_svd || !moments->rows) at_precision.precision = evidence.features.precision();
  Solver solver(context, std::move(moments), at_precision);
  const Problem& problem = solver.problem();
  if (start.rows() == problem.width() && start.cols() == problem.outputs())
    solver.start_from(start);
  if (by_svd) use_svd(context, solver, evidence);

  Fit fit;
  std::vector<double> candidates = selection.candidates;
  Index rank = selection.rank.value_or(problem.outputs());
  if (selection.rule == AlphaRule::lcurve) {
    fit.path = norm_path(context, solver, rank);
    const std::optional<PathPoint> corner = lcurve_corner(fit.path);
    fit.found_corner = corner.has_value();
    if (corner) candidates = {corner->alpha};
  } else if (selection.rule == AlphaRule::radius) {
    fit.solution = solve_within_radius(context, solver, selection.radius);
    candidates = {fit.solution.alpha};
  }

  {  // the validator's memory is free again before the final solve
    const bool choosing =
        candidates.size() != 1 || (options.penalty == Penalty::rank && !selection.rank);
    const bool calibrating = selection.calibrate != Calibrate::none;
    const auto validator =
        choosing || calibrating ? make_validator(context, solver, evidence, selection) : nullptr;
    if (choosing) {
      std::sort(candidates.rbegin(), candidates.rend());
      Path path = candidates.empty()
                      ? search_path(context, problem, options.penalty, *validator, selection.rank)
                      : validator->evaluate(context, candidates, selection.rank);
      const PathPoint best = best_point(path);
      candidates = {best.alpha};
      rank = selection.rank.value_or(std::max(best.rank, Index{1}));
      if (fit.path.empty() || !fit.found_corner) fit.path = std::move(path);
    }
    if (calibrating) {
      const HeldOut held = validator->predict(context, candidates.front(), rank);
      fit.calibration = calibrate(context, held, selection.calibrate);
    }
    if (validator) validator->pass_on();
  }

  if (selection.rule != AlphaRule::radius)
    fit.solution = solver.solve(context, candidates.front(), rank);
  const Matrix shift = multiply(context, problem.feature_origin(), fit.solution.weights);
  fit.intercept = problem.target_origin() - shift;
  require(fit.solution.weights.allFinite() && fit.intercept.allFinite(),
          "The fit overflowed; rescale X, y or sample_weight towards 1.");
  fit.alpha_max = problem.alpha_max();
  fit.imbalance = imbalance(problem);
  const auto rows =
      evidence.all_rows != nullptr ? std::optional(evidence.all_rows->rows()) : std::nullopt;
  fit.rounding_matters = rounding_matters(context, solver, fit.solution, fit.path, rows);
  return fit;
}

}  // namespace randnet
