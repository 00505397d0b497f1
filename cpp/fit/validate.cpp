#include "fit/validate.hpp"

namespace randnet {

namespace {

// The user's scorer may want many rows of each output.
constexpr Index kMostScorerCells = Index{1} << 26;

std::unique_ptr<Validator> make_validator(const Context& context, const Job& job,
                                          const ValidationSet& set, PathSolver& solver,
                                          MaskedSolver* masked, std::unique_ptr<FoldMoments> fold) {
  switch (job.plan.validator) {
    case ValidatorKind::gcv: return generalized_cross_validation(solver, set);
    case ValidatorKind::leave_one_out: return leave_one_out(context, solver, set);
    case ValidatorKind::leave_one_out_in_blocks:
      return leave_one_out_in_blocks(context, solver, set);
    case ValidatorKind::masked_folds:
      return masked_folds(context, solver, *masked, set, *job.data.incomplete_rows);
    case ValidatorKind::fixed_direction_folds:
      if (solver.system().has_zero_cross()) break;  // it has no directions to hold fixed
      fold.reset();
      return along_fixed_directions(context, solver, set, job.data.rows);
    case ValidatorKind::folds: break;
  }
  if (job.plan.splits_all_rows) fold.reset();  // it is a fold of the sample
  return cross_validation(context, solver, set, std::move(fold));
}

Calibration calibration_of(const Context& context, const Plan& plan, const HeldOut& held) {
  return plan.calibration ? calibrate(context, held, *plan.calibration) : plan.default_calibration;
}

// The user's scorer sees predictions in the targets' own units, calibrated anew for each strength.
Scorer scorer_of(const Context& context, const Job& job, const Dataset& rows,
                 Validator& validator) {
  if (!job.scorer || !job.plan.splits.holds_out()) return {};
  validator.limit_scores(kMostScorerCells);
  return [&](const Strength& strength) {
    HeldOut held = validator.predict(context, strength);
    if (rows.target_scales.size() > 0) {
      held.scores.array().rowwise() /= rows.target_scales.array();
      held.targets.array().rowwise() /= rows.target_scales.array();
    }
    return job.scorer(held, calibration_of(context, job.plan, held));
  };
}

}  // namespace

Validated validate(const Context& context, const Job& job, const Search& search,
                   const Strength& given, WarmStart start, PathSolver& solver,
                   MaskedSolver* masked) {
  const Plan& plan = job.plan;
  Validated found{{given}, plan.default_calibration};
  const bool chooses = !search.is_settled(plan.solver.penalty);
  if (!chooses && !plan.calibration) return found;

  const Dataset rows = job.split_rows();
  const ValidationSet set{job.features, rows, plan.splits};
  const auto validator = make_validator(context, job, set, solver, masked, std::move(start.fold));
  if (chooses) {
    found.choice = choose_strength(context, solver, *validator, search, start.guess,
                                   scorer_of(context, job, rows, *validator));
    validator->limit_scores(Validator::kUsualScores);
  }
  const Strength& strength = found.choice.strength;
  if (plan.calibration || plan.fits_residual_scale) {
    found.held = validator->predict(context, strength);
    found.calibration = calibration_of(context, plan, found.held);
  }
  validator->share_factor();
  return found;
}

}  // namespace randnet
