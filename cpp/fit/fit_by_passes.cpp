#include "fit/fit_by_passes.hpp"

#include <algorithm>

#include "calibration/quantiles.hpp"
#include "fit/block_scales.hpp"
#include "fit/rescaling.hpp"
#include "losses/widths.hpp"
#include "search/loss_path.hpp"
#include "support/decompositions.hpp"
#include "system/dual_system.hpp"

namespace randnet {
namespace {

constexpr Index kMostDirections = 1024;
// The score of a class or a count that never occurs, whose best one is minus infinity.
constexpr double kNeverScore = -30;

// Least squares chooses them, at a small part of the cost.
RowVector block_scales_of(const Context& context, Job job) {
  if (job.plan.block_scales.size() > 0) return job.plan.block_scales;
  if (job.data.map->blocks().size() == 1) return RowVector::Ones(1);
  job.scorer = {};
  return solve_at_best_scales(context, job, {}).block_scales;
}

Preconditioner preconditioner_of(const Context& context, const Job& job, const RowVector& scales) {
  auto moments = job.moments;
  if (!scales.isOnes(0)) {
    moments = std::make_shared<Moments>(
        rescaled(context, *moments, scales, RowVector::Ones(job.data.outputs)));
  }
  return {context,
          system_of(context, moments, job.plan.solver.fit_intercept, job.features.precision()),
          kMostDirections};
}

// Features of 8 bits would add noise to the certificate, and save a pass nothing.
Features features_for_passes(const Job& job) {
  const std::vector<Precision>& planned = job.plan.precisions;
  Precision precision = planned[planned.size() > 1 && planned[0] == Precision::int8 ? 1 : 0];
  if (job.data.map->is_identity()) precision = std::min(precision, Precision::float32);
  return {job.data.map, precision};
}

class FitByPasses {
 public:
  FitByPasses(const Context& context, const Job& job, const RemotePass& remote);
  Fit run();

 private:
  void use(Features features);
  [[nodiscard]] Vector sample_weights() const;
  [[nodiscard]] RowVector best_constant(Loss& loss) const;
  [[nodiscard]] LossSolver first_solver() const;
  [[nodiscard]] RowMatrix in_target_units(const Loss& loss, RowMatrix values) const;
  [[nodiscard]] HeldOut predictions(const Loss& loss, HeldOut held, RowMatrix scores) const;
  double choose_alpha(LossSolver& solver);
  void settle_widths(LossSolver& solver, double alpha) const;
  void solve(LossSolver& solver, double alpha, double negligible);
  void finish(const Loss& loss);

  const Context& context_;
  const Job& job_;
  const Plan& plan_;
  const RemotePass& remote_;
  Fit fit_;
  RowVector feature_scales_;
  Preconditioner preconditioner_;
  Features features_;
  std::shared_ptr<const KeptRows> kept_;
  PassRows rows_;
  LossProblem problem_;
  HeldOut held_;  // the predictions at the chosen alpha
};

FitByPasses::FitByPasses(const Context& context, const Job& job, const RemotePass& remote)
    : context_(context),
      job_(job),
      plan_(job.plan),
      remote_(remote),
      fit_{.block_scales = block_scales_of(context, job),
           .scheme = plan_.splits.scheme,
           .calibration = plan_.default_calibration,
           .diagnostics = plan_.diagnostics},
      feature_scales_(scales_of_features(*job.data.map, fit_.block_scales)),
      preconditioner_(preconditioner_of(context, job, feature_scales_)),
      features_(features_for_passes(job)),
      rows_{job.moments->feature_mean * (plan_.solver.fit_intercept ? 1.0 : 0.0),
            Vector::Ones(features_.width() + 1), job.moments->weight},
      problem_{{}, preconditioner_, plan_.solver.fit_intercept} {
  rows_.scales.head(features_.width()) = feature_scales_;
  const auto pass = [this](const Context& own, const LossQuery& query) {
    return kept_ ? kept_->sums(own, query) : remote_(features_, rows_.origin, query);
  };
  problem_.pass = with_scales(pass, rows_.scales);
  use(features_);
}

void FitByPasses::use(Features features) {
  features_ = std::move(features);
  rows_.most_bytes = plan_.most_kept_bytes;
  const auto keep = [&](const Dataset& data) {
    auto made =
        std::make_shared<KeptRows>(context_, features_, data, rows_.origin, 0.9 * rows_.most_bytes);
    rows_.most_bytes -= made->bytes();
    return made;
  };
  const auto& all = job_.data.all_rows;
  kept_.reset();
  problem_.curvature.reset();
  if (all) kept_ = keep(*all);
  if (!plan_.loss.is_of_classes()) return;
  problem_.curvature =
      all && all->rows() <= kMostCurvatureRows
          ? std::make_shared<CurvatureRows>(kept_, all->read_weights(), rows_.scales)
          : std::make_shared<CurvatureRows>(keep(*job_.data.sampled_rows), sample_weights(),
                                            rows_.scales);
}

// With these, the sample stands for all rows.
Vector FitByPasses::sample_weights() const {
  const SampleIndex& sample = *job_.data.sample;
  return Vector::NullaryExpr(sample.size(), [&](Index k) {
    return sample.entries[k].weight / sample.rate_of(sample.entries[k]);
  });
}

// The best scores without features. It also sets the loss's first widths and its targets' scales.
RowVector FitByPasses::best_constant(Loss& loss) const {
  const bool has_intercept = plan_.solver.fit_intercept;
  if (!loss.has_widths()) {
    const Eigen::ArrayXXd means = loss.targets_for(job_.moments->target_mean).cwiseMax(0);
    const auto logs = [](const Eigen::ArrayXXd& values) -> RowVector {
      return (values > 0).select(values.log(), kNeverScore);
    };
    if (!has_intercept) return RowVector::Zero(loss.outputs);
    return loss.kind == LossKind::logistic ? RowVector(logs(means) - logs(1 - means)) : logs(means);
  }
  const Vector weights = sample_weights();
  RowMatrix residuals = loss.targets_for(job_.data.sampled_rows->read_targets());
  RowVector constant = RowVector::Zero(loss.outputs);
  if (has_intercept) constant = weighted_quantiles(residuals, weights, loss.quantiles);
  residuals.rowwise() -= constant;
  loss.widths = widths_for(loss.kind, residuals, weights);
  if (!plan_.equalises_targets || job_.data.outputs == 1) return constant;
  loss.target_scales = loss.widths.mean() * loss.widths.cwiseInverse();
  loss.widths.array() *= loss.target_scales.array();
  return constant.cwiseProduct(loss.target_scales);
}

LossSolver FitByPasses::first_solver() const {
  Loss loss = plan_.loss;
  Matrix start = Matrix::Zero(features_.width() + 1, loss.outputs);
  start.bottomRows(1) = best_constant(loss);
  return {problem_, std::move(loss), std::move(start)};
}

RowMatrix FitByPasses::in_target_units(const Loss& loss, RowMatrix values) const {
  if (loss.target_scales.size() > 0) values.array().rowwise() /= loss.target_scales.array();
  return values;
}

// As a scorer and the model of the residuals take them.
HeldOut FitByPasses::predictions(const Loss& loss, HeldOut held, RowMatrix scores) const {
  if (loss.has_log_link()) scores = scores.cwiseMin(kLargestLogMean).array().exp();
  held.scores = in_target_units(loss, std::move(scores));
  held.targets = in_target_units(loss, held.targets);
  if (job_.data.class_weights.size() == 2) {
    held.targets =
        (RowMatrix(held.targets.rows(), 2) << 1 - held.targets.array(), held.targets).finished();
  }
  return held;
}

double FitByPasses::choose_alpha(LossSolver& solver) {
  const Search& search = plan_.search;
  const Penalty penalty = plan_.solver.penalty;
  const double curvature = std::max(solver.sums(context_).curvature.mean(), 1e-100);
  const double first = std::max(0.05 * curvature * preconditioner_.variance(), 1e-100);
  if (search.is_settled(penalty)) return search.candidates.front();
  if (!plan_.splits.holds_out()) {
    if (!search.candidates.empty()) return search.candidates[search.candidates.size() / 2];
    return penalty == Penalty::nuclear ? std::max(kNuclearShareByRule * fit_.alpha_max, 1e-100)
                                       : first / static_cast<double>(job_.data.gram_size());
  }

  const Dataset data = job_.split_rows();
  const bool has_all_rows = plan_.splits_all_rows || job_.data.sample->is_complete();
  RefittedFolds folds(context_, problem_, solver, {features_, data, plan_.splits}, has_all_rows,
                      rows_);
  ScoresScorer scorer;
  if (job_.scorer) {
    scorer = [&](const RowMatrix& scores) {
      return job_.scorer(predictions(solver.loss(), folds.held(), scores), fit_.calibration)[0];
    };
  }
  const RidgeRange range{
      first, first * (features_.precision() == Precision::float64 ? 1e-14 : 1e-9),
      [&](double ridge) { return preconditioner_.degrees_of_freedom(ridge / curvature); }};
  LossChoice choice = choose_by_loss(context_, folds, penalty, search.candidates, range, scorer);
  fit_.path = std::move(choice.path);
  if (!solver.loss().is_of_classes())
    held_ = predictions(solver.loss(), folds.held(), choice.scores);
  solver.start_from(std::move(choice.coefficients));
  Loss loss = folds.loss();
  // The search has judged the rounded loss, which also generalises better and is quicker to solve.
  if (loss.kind == LossKind::pinball && search.rule == AlphaRule::search) {
    loss.kind = LossKind::rounded_pinball;
  }
  solver.set_loss(std::move(loss));
  return choice.alpha;
}

// Without held-out rows, the widths follow the residuals of the sample.
void FitByPasses::settle_widths(LossSolver& solver, double alpha) const {
  const Dataset& sampled = *job_.data.sampled_rows;
  const KeptRows rows(context_, features_, sampled, rows_.origin, rows_.most_bytes);
  const RowMatrix targets = solver.loss().targets_for(sampled.read_targets());
  const Vector weights = sample_weights();
  const bool is_huber = solver.loss().kind == LossKind::huber;
  for (int round = 0; round < (is_huber ? 20 : 2); ++round) {
    solver.approach(context_, plan_.solver.penalty, alpha);
    const RowMatrix scores =
        rows.scores(context_, rows_.scales.asDiagonal() * solver.coefficients());
    const RowVector widths = widths_for(solver.loss().kind, targets - scores, weights);
    const double change = (widths.array() / solver.loss().widths.array()).log().abs().maxCoeff();
    solver.set_widths(widths);
    if (change < 0.005) break;
  }
}

void FitByPasses::solve(LossSolver& solver, double alpha, double negligible) {
  Goal goal{plan_.solver.stopping, negligible};
  goal.stopping.tolerance = std::sqrt(goal.stopping.tolerance);
  goal.may_give_up =
      features_.precision() != Precision::float64 && plan_.precisions.back() == Precision::float64;
  fit_.solution = solver.solve(context_, plan_.solver.penalty, alpha, goal);
  if (!(goal.may_give_up && fit_.solution.is_stuck(goal.stopping))) return;
  goal.may_give_up = false;
  solver.set_curvature({});  // frees the coarser features first
  use({job_.data.map, Precision::float64});
  solver.set_curvature(problem_.curvature);
  solver.start_from(solver.coefficients());
  fit_.solution = solver.solve(context_, plan_.solver.penalty, alpha, goal);
}

void FitByPasses::finish(const Loss& loss) {
  Solution& solution = fit_.solution;
  solution.weights = in_target_units(loss, feature_scales_.asDiagonal() * solution.weights);
  fit_.intercept = in_target_units(loss, solution.intercept_shift) -
                   multiply(context_, rows_.origin, solution.weights);
  fit_.factors = factorize_if_smaller(context_, solution.weights, {}, {}, solution.rank_limit);
  fit_.most_singular_values = std::min(features_.width(), loss.outputs);
  fit_.diagnostics.is_zero = solution.weights.isZero(0);
  fit_.precision = features_.precision();
  fit_.widths = in_target_units(loss, loss.widths);
  Job used = job_;
  used.features = features_;
  const auto& features_of = fit_.calibrated_on.features_of = used.feature_reader();
  if (held_.weights.size() == 0) return;

  if (loss.kind == LossKind::rounded_pinball) {
    fit_.offsets = quantile_offsets(held_, loss.quantiles);
    held_.scores.rowwise() += fit_.offsets;
  }
  fit_.residual_scale = fit_residual_scale(
      context_, held_, solution.weights, RowVector::Ones(loss.outputs),
      [&](const auto& chosen) { return features_of(context_, picked(held_.rows, chosen)); });
  fit_.calibrated_on.held = std::move(held_);
}

Fit FitByPasses::run() {
  LossSolver solver = first_solver();
  const LossSums& at_zero = solver.sums(context_);
  const Loss& loss = solver.loss();
  // Without the second term, a constant target would have to be fitted to a share of nothing.
  const double mean = job_.moments->target_mean.maxCoeff();
  const double of_row = loss.has_widths()                            ? 0
                        : loss.kind == LossKind::poisson && mean > 0 ? mean
                                                                     : 1;
  const double negligible = 1e-12 * (at_zero.value + of_row * rows_.weight);
  RowMatrix gradient = feature_scales_.cwiseInverse().asDiagonal() * at_zero.gradient;
  if (loss.kind == LossKind::huber) gradient = in_target_units(loss, gradient);
  fit_.alpha_max = 2 * spectral_norm(context_, gradient);
  const double alpha = choose_alpha(solver);
  if (fit_.path.empty() && solver.loss().has_widths()) settle_widths(solver, alpha);
  solve(solver, alpha, negligible);
  finish(solver.loss());
  return std::move(fit_);
}

}  // namespace

Fit fit_by_passes(const Context& context, const Job& job, const RemotePass& remote) {
  require(job.data.sample && (job.data.all_rows || remote), "This loss needs the rows again.");
  return FitByPasses(context, job, remote).run();
}

}  // namespace randnet
