#include "selection/tuning.hpp"

#include <algorithm>
#include <array>

#include "selection/missing_targets.hpp"

namespace randnet {
namespace {

// For the user's scorer, which may want many rows of each output.
constexpr Index kMostJudgedScores = Index{1} << 26;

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
double alpha_by_rule(const Context& context, const Problem& problem, Penalty penalty) {
  if (penalty == Penalty::nuclear) return 0.25 * problem.alpha_max(context);
  return problem.trace() / static_cast<double>(problem.dimension());
}

// Also gives the rows that it is of.
Validation validation_for(const Context& context, const Request& request, const Plan& plan,
                          const Evidence& evidence, const Moments& moments, Dataset& rows) {
  const FeatureMap& map = *evidence.features.map();
  if (!evidence.given_splits.empty()) {
    rows = *evidence.all_rows;
    if (map.reserves_one_in() == 0) return {Scheme::given, evidence.given_splits};
    return {Scheme::given, on_reserved_rows(rows, map.reserves_one_in(), evidence.given_splits)};
  }
  if (evidence.sample == nullptr) return {Scheme::gcv, {}, {}, static_cast<double>(evidence.rows)};
  rows = *evidence.sampled_rows;
  Validation validation = plan.validation(context, map, moments, *evidence.sample, rows);
  // One output alone needs more rows to tell alphas apart than many do together.
  constexpr Index kMostCellsLeftOut = Index{1} << 26;
  if (request.is_per_output && validation.scheme == Scheme::leave_one_out && evidence.all_rows &&
      !evidence.sample->is_complete() && evidence.rows * plan.dimension() <= kMostCellsLeftOut) {
    rows = *evidence.all_rows;
    validation.emphasis = {};
  }
  return validation;
}

std::unique_ptr<Validator> make_validator(const Context& context, const Request& request,
                                          const Evidence& evidence, Solver& solver,
                                          GapSolver* around, const Validation& validation,
                                          const Trial& trial, std::unique_ptr<SummedSplit> summed) {
  const Scheme scheme = validation.scheme;
  if (scheme == Scheme::gcv || scheme == Scheme::fixed_rule) {
    return generalized_cross_validation(solver, trial, validation.observations);
  }
  if (scheme == Scheme::leave_one_out) {
    const bool in_blocks =
        request.is_per_output || (solver.has_many_outputs() && evidence.class_weights.size() == 0);
    return in_blocks ? leave_one_out_in_blocks(context, solver, trial)
                     : leave_one_out(context, solver, trial);
  }
  require(!trial.splits.empty(), "cv gave no splits.");
  if (around != nullptr) return around_gaps(context, solver, *around, trial, *evidence.gaps);
  // A list of alphas gets the very scores that scikit-learn's searches would give it.
  if (request.rule == AlphaRule::search && solver.has_many_outputs() && !request.is_per_output &&
      std::ssize(trial.splits) <= kMostKeptFolds) {
    summed.reset();
    return along_fixed_directions(context, solver, trial, evidence.rows);
  }
  if (scheme == Scheme::given) summed.reset();  // those are splits of other rows
  return cross_validation(context, solver, trial, std::move(summed));
}

// Among `alphas`, which descend, or else by a search. `judge` may be empty.
Strength choose_for_all(const Context& context, Solver& solver, Validator& validator,
                        const std::vector<double>& alphas, std::optional<Index> rank,
                        const std::optional<Guess>& guess, const Judge& judge, Fit& fit) {
  const Problem& problem = solver.problem();
  const Penalty penalty = solver.options().penalty;
  Path path;
  if (!alphas.empty()) {
    path = validator.evaluate(context, alphas, rank);
  } else if (guess && !solver.is_spectral() && !validator.forgets() && !judge) {
    path = search_near(context, problem, penalty, validator, rank, guess->alpha(penalty));
  } else {
    path = search_path(context, problem, penalty, validator, rank);
  }
  PathPoint best = alphas.empty() ? automatic_point(path) : best_point(path);
  if (judge) {
    best = best_by_score(context, problem, penalty, validator, rank, judge, alphas.empty(), path);
  }
  fit.error = best.error;
  if (!fit.is_by_corner) fit.path = std::move(path);
  return {best.alpha, rank.value_or(std::max(best.rank, Index{1}))};
}

Calibration calibration_of(const Context& context, const Evidence& evidence, const HeldOut& held) {
  if (evidence.class_weights.size() == 0) return calibrate(context, held, Calibrate::labels);
  return evidence.features.map()->has_local_units() ? calibrate_with_bend(context, held)
                                                    : calibrate(context, held, Calibrate::classes);
}

}  // namespace

void tune(const Context& context, const Request& request, const Plan& plan,
          const Evidence& evidence, HeadStart start, Solver& solver, GapSolver* around,
          Tuning& tuning, Fit& fit) {
  const Problem& problem = solver.problem();
  const Validation validation =
      validation_for(context, request, plan, evidence, problem.moments(), tuning.rows);
  fit.scheme = validation.scheme;

  const Penalty penalty = request.options.penalty;
  const bool by_rule = validation.scheme == Scheme::fixed_rule;
  std::vector<double>& alphas = tuning.candidates;
  if (by_rule && alphas.empty()) {
    alphas = {tuning.strength.alpha = alpha_by_rule(context, problem, penalty)};
  }
  const auto rank = request.rank || by_rule ? std::optional(tuning.strength.rank) : std::nullopt;
  const bool choosing = alphas.size() != 1 || (penalty == Penalty::rank && !rank);
  const bool calibrating =
      request.calibrates && can_calibrate(evidence, tuning.rows, validation, fit.doubts);
  if (request.calibrates && !calibrating) {
    fit.calibration = typical_calibration(evidence.class_weights.size() > 0 ? Calibrate::classes
                                                                            : Calibrate::labels);
  }
  const bool holds_out = !by_rule && validation.scheme != Scheme::gcv;
  fit.doubts.is_unscored = evidence.scorer && request.chooses() && !holds_out;
  if (!choosing && !calibrating) return;

  // The user's folds may be of any size. A list of alphas keeps its meaning in scikit-learn.
  const Trial trial{evidence.features,
                    tuning.rows,
                    validation.emphasis,
                    validation.splits,
                    request.rule == AlphaRule::search && validation.scheme == Scheme::given,
                    validation.goes_singly};
  const auto validator = make_validator(context, request, evidence, solver, around, validation,
                                        trial, std::move(start.split));
  Judge judge;
  if (evidence.scorer && holds_out) {
    validator->limit_scores(kMostJudgedScores);
    judge = [&](const Strength& strength) {
      HeldOut held = validator->predict(context, strength);
      if (const RowVector& scales = tuning.rows.target_scales; scales.size() > 0) {
        held.scores.array().rowwise() /= scales.array();
        held.targets.array().rowwise() /= scales.array();
      }
      return evidence.scorer(
          held, calibrating ? calibration_of(context, evidence, held) : fit.calibration);
    };
  }
  if (choosing) {
    std::ranges::reverse(alphas);
    tuning.strength =
        request.is_per_output
            ? best_for_each(context, problem, *validator, alphas, judge, fit.error)
            : choose_for_all(context, solver, *validator, alphas, rank, start.guess, judge, fit);
  }
  validator->limit_scores(Validator::kUsualScores);
  if (calibrating) {
    fit.calibration =
        calibration_of(context, evidence, validator->predict(context, tuning.strength));
  }
  if (request.measures_spread && !by_rule)
    tuning.held = validator->predict(context, tuning.strength);
  validator->pass_on();
}

}  // namespace randnet
