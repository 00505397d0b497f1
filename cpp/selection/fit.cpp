#include "selection/fit.hpp"

#include <algorithm>

#include "selection/block_scale.hpp"
#include "selection/choice.hpp"
#include "selection/rescaling.hpp"
#include "support/decompositions.hpp"

namespace randnet {
namespace {

// `targets` and the link scale multiply the columns of T and the direct link.
Fit solve_rescaled(const Context& context, const Request& request,
                   const std::shared_ptr<const Moments>& moments, Evidence evidence,
                   HeadStart start, RowVector targets, double link_scale) {
  if (targets.size() == 0 && link_scale == 1) {
    return choose_and_solve(context, request, moments, evidence, std::move(start));
  }
  if (targets.size() == 0) targets.setOnes(moments->outputs());
  RowVector features = RowVector::Ones(moments->width());
  features.tail(evidence.features.map()->links()).setConstant(link_scale);
  evidence.features = evidence.features.with_link_scale(link_scale);
  for (std::optional<Dataset>* rows : {&evidence.sampled_rows, &evidence.all_rows}) {
    if (*rows) (*rows)->target_scales = targets;
  }
  if (start.weights.rows() == features.size() && start.weights.cols() == targets.size()) {
    start.weights = features.cwiseInverse().asDiagonal() * start.weights * targets.asDiagonal();
  }
  if (start.split) {
    for (Moments* side : {&start.split->test, &start.split->train}) {
      *side = rescaled(context, std::move(*side), features, targets);
    }
  }
  Fit fit = choose_and_solve(
      context, request, std::make_shared<Moments>(rescaled(context, *moments, features, targets)),
      evidence, std::move(start));
  Matrix& weights = fit.solution.weights;
  weights = features.asDiagonal() * weights * targets.cwiseInverse().asDiagonal();
  fit.intercept.array() /= targets.array();
  if (fit.spread.scales.size() > 0) {
    fit.spread.scales.array() /= targets.array();
    fit.spread.weights.array() *= features.transpose().array();
  }
  fit.alpha_max =
      2 * spectral_norm(context, cross_of(context, *moments, request.options.fit_intercept));
  fit.link_scale = link_scale;
  return fit;
}

Fit solve_at_best_scales(const Context& context, const Request& request,
                         const std::shared_ptr<const Moments>& moments, const Evidence& evidence,
                         const Matrix& start) {
  const bool evens = request.rescales && evidence.class_weights.size() == 0;
  const RowVector targets = evens ? even_target_scales(*moments) : RowVector();
  const auto solve = [&](double link_scale) {
    return solve_rescaled(context, request, moments, evidence, {start, {}, {}}, targets,
                          link_scale);
  };
  const Index links = evidence.features.map()->links();
  if (!request.rescales || links == 0) return solve(1);
  if (request.link_scale) return solve(*request.link_scale);
  if (!evidence.features.map()->link_scales().empty()) {
    if (!evidence.sampled_rows) return solve(1);
    auto [scale, guess, split] =
        choose_block_scale(context, *moments, evidence.features, *evidence.sampled_rows, targets);
    return solve_rescaled(context, request, moments, evidence, {start, guess, std::move(split)},
                          targets, scale);
  }
  Fit plain = solve(1);
  if (!std::isfinite(plain.error)) return plain;
  Fit linear = solve(dominant_link_scale(*moments, links));
  // In a near tie the linear one is better, since it also holds outside the rows' range.
  return std::move(linear.error <= 1.005 * plain.error ? linear : plain);
}

}  // namespace

Fit fit_readout(const Context& context, const Request& request,
                const std::shared_ptr<const Moments>& moments, const Evidence& evidence,
                const Matrix& start) {
  require(moments && moments->width() == evidence.features.width() &&
              (evidence.sample != nullptr) == evidence.sampled_rows.has_value() &&
              (evidence.given_splits.empty() || evidence.all_rows),
          "The moments do not match the layer or the rows.");
  for (const std::optional<Dataset>& rows : {evidence.sampled_rows, evidence.all_rows}) {
    require(!rows || rows->targets.cols() == moments->outputs(),
            "The moments do not match the targets.");
  }
  Fit fit = solve_at_best_scales(context, request, moments, evidence, start);
  fit.doubts.is_zero = fit.solution.weights.isZero(0);
  fit.needs_more_digits =
      fit.doubts.rounding_matters || is_stuck(fit.solution, request.options.stopping);
  Matrix& weights = fit.solution.weights;
  fit.most_singular_values = std::min(weights.rows(), weights.cols());
  if (evidence.class_weights.size() == 2) {
    weights = Matrix(weights.col(1) - weights.col(0));
    fit.intercept = RowVector::Constant(1, fit.intercept[1] - fit.intercept[0]);
    for (PathPoint& point : fit.path) point.rank = std::min(point.rank, Index{1});
  }
  fit.factors = factorize(context, weights, fit.solution.rank_limit);
  return fit;
}

}  // namespace randnet
