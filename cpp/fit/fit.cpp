#include "fit/fit.hpp"

#include <algorithm>

#include "fit/block_scales.hpp"
#include "moments/accumulate.hpp"
#include "support/text.hpp"

namespace randnet {

namespace {

// Each output's mean over its known cells. `weights` has 0 for the missing ones of `incomplete`.
RowVector known_means(const Moments& complete, const Dataset& incomplete, const RowMatrix& weights,
                      const RowVector& totals) {
  const RowMatrix values = incomplete.targets.read();
  RowVector means = complete.target_mean;
  for (Index j = 0; j < values.cols(); ++j) {
    Index heaviest = 0;
    if (weights.col(j).maxCoeff(&heaviest) == 0) continue;
    // Measured from one known value, so that a constant target stays exactly constant.
    const double origin = values(heaviest, j);
    const double sum = weights.col(j).dot((values.col(j).array() - origin).matrix()) +
                       complete.weight * (complete.target_mean[j] - origin);
    means[j] = origin + sum / totals[j];
  }
  return means;
}

// Adds the incomplete rows to the moments, with each output's mean where it is missing.
void impute_means(const Context& context, Job& job) {
  const Moments& complete = *job.moments;
  const Dataset& incomplete = *job.data.incomplete_rows;
  const RowMatrix weights =
      incomplete.read_weights().asDiagonal() * (1 - incomplete.read_missing().array()).matrix();
  job.known_weights = weights.colwise().sum().array() + complete.weight;
  if (Index least = 0; !(job.known_weights.minCoeff(&least) > 0)) {
    throw std::invalid_argument(text("Column ", least, " of y has only missing values."));
  }
  const RowVector means = known_means(complete, incomplete, weights, job.known_weights);
  job.data.for_each_dataset([&](Dataset& rows) { rows.fill = means; });
  job.moments = std::make_shared<Moments>(
      add(context, complete, accumulate_to_add(context, job.features, incomplete, complete)));
}

void keep_difference_of_two_classes(Fit& fit) {
  Matrix& weights = fit.solution.weights;
  weights = Matrix(weights.col(1) - weights.col(0));
  fit.solution.right = {};
  fit.intercept = RowVector::Constant(1, fit.intercept[1] - fit.intercept[0]);
  for (PathPoint& point : fit.path) point.rank = std::min(point.rank, Index{1});
}

std::optional<Precision> precision_after(const Plan& plan, Precision used) {
  const auto finer =
      std::ranges::find_if(plan.precisions, [&](Precision next) { return next < used; });
  return finer == plan.precisions.end() ? std::nullopt : std::optional(*finer);
}

}  // namespace

Fit fit_readout(const Context& context, const Plan& plan, const TrainingData& data,
                const Features& features, std::shared_ptr<const Moments> moments,
                const Matrix& start, UserScorer scorer, const RemotePass& remote) {
  require(moments && features.map() == data.map && moments->width() == features.width() &&
              moments->outputs() == data.outputs,
          "The moments do not match the layer or the targets.");
  require(start.size() == 0 || (start.rows() == features.width() && start.cols() == data.outputs),
          "The first weights do not match the moments.");
  const RowVector weights = RowVector::Constant(data.outputs, moments->weight);
  Job job{plan, data, features, std::move(moments), weights, std::move(scorer)};
  if (plan.loss.kind != LossKind::squared_error) return fit_by_passes(context, job, remote);
  if (plan.system == SystemKind::masked) impute_means(context, job);

  Fit fit = solve_at_best_scales(context, job, start);
  Solution& solution = fit.solution;
  fit.precision = features.precision();
  fit.calibrated_on.kind = plan.calibration;
  fit.calibrated_on.features_of = job.feature_reader();
  fit.needs_more_digits =
      fit.diagnostics.rounding_matters || solution.is_stuck(plan.solver.stopping);
  if (fit.needs_more_digits) fit.next_precision = precision_after(plan, features.precision());
  fit.most_singular_values = std::min(features.width(), data.outputs);
  if (data.class_weights.size() == 2) keep_difference_of_two_classes(fit);
  fit.factors = factorize_if_smaller(context, solution.weights, solution.left, solution.right,
                                     solution.rank_limit);
  return fit;
}

}  // namespace randnet
