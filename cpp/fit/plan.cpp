#include "fit/plan.hpp"

#include "fit/split_rules.hpp"
#include "splits/sample_splitter.hpp"

namespace randnet {

namespace {

void require_consistent(const Request& request, const TrainingData& data) {
  require(data.map && (data.sample != nullptr) == data.sampled_rows.has_value() &&
              (data.given_splits.empty() || data.all_rows),
          "The sample or the splits lack their rows.");
  for (const auto& rows : {data.sampled_rows, data.all_rows, data.incomplete_rows}) {
    require(!rows || rows->targets.cols() == data.outputs, "The rows do not match the targets.");
  }
  const Index alphas = request.search.alpha_of_each.size();
  require(alphas == 0 || alphas == data.outputs, "The alphas do not match the targets.");
  require(request.block_scales.size() <= std::ssize(data.map->blocks()),
          "The penalty scales do not match the layer.");
}

SolverKind solver_kind(const Request& request) {
  switch (request.method) {
    case Method::admm: return SolverKind::admm;
    case Method::cholesky: return SolverKind::cholesky;
    case Method::svd: return SolverKind::spectral;
    default: return request.penalty == Penalty::nuclear ? SolverKind::newton : SolverKind::ridge;
  }
}

SystemKind system_kind(const Request& request, const TrainingData& data) {
  if (data.incomplete_rows) return SystemKind::masked;
  const bool has_rows = data.stored_rows || data.all_rows;
  return request.wants_svd() && has_rows ? SystemKind::svd : SystemKind::gram;
}

ValidatorKind validator_kind(const Plan& plan, const TrainingData& data) {
  if (!plan.splits.holds_out()) return ValidatorKind::gcv;
  if (plan.system == SystemKind::masked) return ValidatorKind::masked_folds;
  const bool is_spectral = plan.system == SystemKind::svd ||
                           route_for_paths(data.gram_size(), data.outputs) == Route::eigen;
  const bool has_many_outputs = data.outputs >= kManyOutputs && is_spectral;
  if (plan.splits.scheme == Scheme::leave_one_out) {
    const bool in_blocks =
        plan.search.is_per_output || (has_many_outputs && data.class_weights.size() == 0);
    return in_blocks ? ValidatorKind::leave_one_out_in_blocks : ValidatorKind::leave_one_out;
  }
  // Fixed directions only estimate the errors, so a list of alphas does without them: it must get
  // the same scores as scikit-learn's searches would give it.
  const bool may_estimate = plan.search.rule == AlphaRule::search && !plan.search.is_per_output;
  return has_many_outputs && may_estimate && std::ssize(plan.splits.splits) <= kMostKeptFolds
             ? ValidatorKind::fixed_direction_folds
             : ValidatorKind::folds;
}

void plan_validation(const Context& context, const Request& request, const TrainingData& data,
                     Plan& plan) {
  plan.splits = choose_splits(context, request, data);
  plan.splits_all_rows = plan.splits.scheme == Scheme::given;
  // An alpha for each output needs more rows than a shared one, so leave-one-out then runs on all
  // rows, not just the sample, if memory allows.
  constexpr Index kMostCellsLeftOut = Index{1} << 26;
  if (plan.search.is_per_output && plan.splits.scheme == Scheme::leave_one_out && data.all_rows &&
      !data.sample->is_complete() && data.rows * data.shape().gram_size() <= kMostCellsLeftOut) {
    plan.splits_all_rows = true;
    plan.splits.importance_weights = {};
  }
  plan.validator = validator_kind(plan, data);

  const bool is_by_rule = plan.splits.scheme == Scheme::fixed_rule;
  if (is_by_rule) plan.search.rank = plan.search.rank.value_or(data.outputs);
  plan.fits_residual_scale = request.fits_residual_scale && !is_by_rule;
  // GCV chooses among given alphas without held-out rows, but only under the squared error.
  const bool has_list = request.needs_passes() && plan.search.candidates.size() > 1;
  plan.diagnostics.is_unscored =
      (has_list || (request.has_scorer && request.chooses())) && !plan.splits.holds_out();
}

void plan_calibration(const TrainingData& data, Plan& plan) {
  const Vector& classes = data.class_weights;
  Calibrate kind =
      data.map->has_local_units() ? Calibrate::classes_nonlinearly : Calibrate::classes;
  if (classes.size() == 0) kind = Calibrate::labels;

  Diagnostics& found = plan.diagnostics;
  if (plan.splits.scheme != Scheme::given) {
    require(data.sample != nullptr, "Calibration needs a sample of the rows.");
    found.has_few_sampled_rows =
        !data.sample->is_complete() && data.sample->size() < kFewestSampledRows;
  }
  if (!found.has_few_sampled_rows && classes.size() == 2 && classes.minCoeff() > 0) {
    const Dataset& rows = plan.splits_all_rows ? *data.all_rows : *data.sampled_rows;
    found.class_not_held_out = class_not_held_out(rows, plan.splits.splits);
  }
  if (found.has_few_sampled_rows || found.class_not_held_out) {
    plan.default_calibration = typical_calibration(kind);
  } else {
    plan.calibration = kind;
  }
}

// A given alpha means plain least squares, and a scorer has judged its alphas without this. A
// choice on given splits outlasts the classes that it was made for.
bool may_discriminate(const Request& request, const TrainingData& data, const Plan& plan) {
  return plan.calibration && data.class_weights.size() > 2 && request.fit_intercept &&
         request.search.rule == AlphaRule::search && !request.has_scorer &&
         plan.splits.holds_out() && plan.splits.scheme != Scheme::given;
}

Loss loss_of(const Request& request, const TrainingData& data) {
  Loss loss{request.loss, data.outputs};
  if (loss.kind == LossKind::softmax && data.class_weights.size() <= 2) {
    loss = {LossKind::logistic, data.class_weights.size() == 2 ? 1 : data.outputs};
  }
  if (loss.kind == LossKind::pinball && request.quantiles.size() > 1) {
    require(data.outputs == 1, "A list of quantiles needs one target.");
    return {loss.kind, request.quantiles.size(), request.quantiles};
  }
  loss.quantiles.setConstant(loss.outputs,
                             loss.kind == LossKind::pinball ? request.quantiles[0] : 0.5);
  return loss;
}

RowVector fixed_block_scales(const Request& request, Index blocks) {
  if (request.rescales && request.block_scales.size() == 0) return {};
  RowVector scales = RowVector::Ones(blocks);
  if (request.rescales) scales.tail(request.block_scales.size()) = request.block_scales;
  return scales;
}

}  // namespace

SolverOptions solver_options(const Request& request) {
  return {request.penalty, solver_kind(request), request.fit_intercept, request.mu,
          request.stopping};
}

Plan make_plan(const Context& context, const Request& request, const TrainingData& data,
               std::vector<Precision> precisions) {
  require_consistent(request, data);
  Plan plan{.precisions = std::move(precisions),
            .loss = loss_of(request, data),
            .most_kept_bytes = request.thresholds.most_kept_bytes,
            .system = system_kind(request, data),
            .solver = solver_options(request),
            .search = request.search,
            .equalises_targets = request.rescales && data.class_weights.size() == 0,
            .block_scales = fixed_block_scales(request, std::ssize(data.map->blocks()))};
  if (plan.search.rank) plan.search.rank = std::min(*plan.search.rank, data.outputs);
  if (request.validates()) plan_validation(context, request, data, plan);
  if (request.calibrates) plan_calibration(data, plan);
  if (plan.loss.is_of_classes()) plan.default_calibration = {Vector::Ones(1), Vector::Zero(1)};
  plan.discriminates = request.keeps_discriminant || may_discriminate(request, data, plan);
  return plan;
}

}  // namespace randnet
