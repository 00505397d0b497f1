#include "selection/fit.hpp"

#include <algorithm>

#include "moments/accumulate.hpp"
#include "selection/block_scale.hpp"
#include "selection/choice.hpp"
#include "selection/missing_targets.hpp"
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
  for (std::optional<Dataset>* rows :
       {&evidence.sampled_rows, &evidence.all_rows, &evidence.gaps}) {
    if (*rows) (*rows)->target_scales = targets;
  }
  evidence.is_rescaled = true;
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
  if (fit.solution.right.size() > 0) {
    fit.solution.left.array().colwise() *= features.transpose().array();
    fit.solution.right.array().colwise() /= targets.transpose().array();
  }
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
  const RowVector targets =
      evens ? even_target_scales(*moments, evidence.known_weights) : RowVector();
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
  return std::move(linear.error <= plain.error + 0.005 * std::abs(plain.error) ? linear : plain);
}

// Puts each output's mean in its gaps, and returns the moments of all rows.
Moments fill_gaps(const Context& context, const Moments& complete, Dataset& gaps,
                  Evidence& evidence) {
  const KnownTargets known = known_targets(complete, gaps);
  evidence.known_weights = known.weights;
  for (std::optional<Dataset>* rows : {&evidence.sampled_rows, &evidence.all_rows}) {
    if (*rows) (*rows)->fill = known.means;
  }
  gaps.fill = known.means;
  return add(context, complete, accumulate_to_add(context, evidence.features, gaps, complete));
}

}  // namespace

Fit fit_readout(const Context& context, const Request& request,
                std::shared_ptr<const Moments> moments, Evidence evidence, const Matrix& start) {
  require(moments && moments->width() == evidence.features.width() &&
              (evidence.sample != nullptr) == evidence.sampled_rows.has_value() &&
              (evidence.given_splits.empty() || evidence.all_rows),
          "The moments do not match the layer or the rows.");
  for (const std::optional<Dataset>& rows :
       {evidence.sampled_rows, evidence.all_rows, evidence.gaps}) {
    require(!rows || rows->targets.cols() == moments->outputs(),
            "The moments do not match the targets.");
  }
  require(request.alpha_of_each.size() == 0 || request.alpha_of_each.size() == moments->outputs(),
          "The alphas do not match the targets.");
  evidence.known_weights.setConstant(moments->outputs(), moments->weight);
  if (evidence.gaps) {
    moments = std::make_shared<Moments>(fill_gaps(context, *moments, *evidence.gaps, evidence));
  }
  Fit fit = solve_at_best_scales(context, request, moments, evidence, start);
  fit.doubts.is_zero = fit.solution.weights.isZero(0);
  fit.needs_more_digits =
      fit.doubts.rounding_matters || is_stuck(fit.solution, request.options.stopping);
  Matrix& weights = fit.solution.weights;
  fit.most_singular_values = std::min(weights.rows(), weights.cols());
  if (evidence.class_weights.size() == 2) {
    weights = Matrix(weights.col(1) - weights.col(0));
    fit.solution.right = {};
    fit.intercept = RowVector::Constant(1, fit.intercept[1] - fit.intercept[0]);
    for (PathPoint& point : fit.path) point.rank = std::min(point.rank, Index{1});
  }
  fit.factors = factorize_if_smaller(context, weights, fit.solution.left, fit.solution.right,
                                     fit.solution.rank_limit);
  return fit;
}

}  // namespace randnet
