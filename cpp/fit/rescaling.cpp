#include "fit/rescaling.hpp"

#include <algorithm>
#include <cmath>

#include "fit/choose_and_solve.hpp"
#include "fit/rounding.hpp"
#include "support/decompositions.hpp"

namespace randnet {

Moments rescaled(const Context& context, Moments moments, const RowVector& features,
                 const RowVector& targets) {
  moments.feature_mean.array() *= features.array();
  moments.target_mean.array() *= targets.array();
  moments.target_squares.array() *= targets.array().square();
  if (moments.rows) {
    moments.rows->features.array().rowwise() *= features.array();
    moments.rows->targets.array().rowwise() *= targets.array();
    return moments;
  }
  moments.cross = features.asDiagonal() * moments.cross * targets.asDiagonal();
  if (features.isOnes(0)) return moments;
  Symmetric& gram = moments.gram;
  const Vector scales = features;
  gram.for_each_tile(context, [&](Index i, Index j) {
    auto tile = gram.tile(i, j);
    tile = tile.cwiseProduct(gram.part(scales, i).lazyProduct(gram.part(scales, j).transpose()));
  });
  return moments;
}

RowVector scales_of_features(const FeatureMap& map, const RowVector& of_blocks) {
  RowVector scales(map.width());
  for (Index k = 0; const Block& block : map.blocks()) {
    scales.segment(block.first, block.width).setConstant(of_blocks[k++]);
  }
  return scales;
}

namespace {

void scale_back(const RowVector& features, const RowVector& targets, Fit& fit) {
  Solution& solution = fit.solution;
  solution.weights = features.asDiagonal() * solution.weights * targets.cwiseInverse().asDiagonal();
  if (solution.right.size() > 0) {
    solution.left.array().colwise() *= features.transpose().array();
    solution.right.array().colwise() /= targets.transpose().array();
  }
  fit.intercept.array() /= targets.array();
  if (HeldOut& held = fit.calibrated_on.held; held.weights.size() > 0) {
    held.scores.array().rowwise() /= targets.array();
    held.targets.array().rowwise() /= targets.array();
  }
  if (fit.residual_scale.scales.size() > 0) {
    fit.residual_scale.scales.array() /= targets.array();
    fit.residual_scale.weights.array() *= features.transpose().array();
  }
}

Fit solve_and_scale_back(const Context& context, const Job& job, const Scales& scales,
                         WarmStart start) {
  const RowVector targets =
      scales.targets.size() > 0 ? scales.targets : RowVector::Ones(job.data.outputs);
  const RowVector features = scales_of_features(*job.data.map, scales.blocks);

  Job scaled = job;
  scaled.features = job.features.with_block_scales(scales.blocks);
  Moments moments = rescaled(context, *job.moments, features, targets);
  if (job.plan.system != SystemKind::svd) damp_rounding(scaled.features, job.data.rows, moments);
  scaled.moments = std::make_shared<Moments>(std::move(moments));
  scaled.data.for_each_dataset([&](Dataset& rows) { rows.target_scales = targets; });
  if (start.weights.size() > 0) {
    start.weights = features.cwiseInverse().asDiagonal() * start.weights * targets.asDiagonal();
  }
  if (start.fold) {
    for (Moments* part : {&start.fold->test, &start.fold->train}) {
      *part = rescaled(context, std::move(*part), features, targets);
    }
  }

  Fit fit = choose_and_solve(context, scaled, std::move(start), false);
  scale_back(features, targets, fit);
  fit.alpha_max =
      2 * spectral_norm(context, cross_of(context, *job.moments, job.plan.solver.fit_intercept));
  return fit;
}

}  // namespace

RowVector equalising_target_scales(const Job& job) {
  const auto means = job.moments->target_mean.array();
  const auto variances = (job.moments->target_squares.array() / job.known_weights.array()).eval();
  const auto varies = (variances > (kConstantDeviation * means).square().max(1e-200)).eval();
  const auto of_indicators = means * (1 - means);
  const bool are_indicators =
      ((variances - of_indicators).abs() <= 1e-6 * variances || !varies).all();
  if (varies.count() < 2 || are_indicators) return {};

  const double typical = varies.select(variances, 0).sum() / static_cast<double>(varies.count());
  // The rounding of a constant target must not come to outweigh the others.
  return varies.select(std::sqrt(typical) / variances.sqrt(), (typical / variances).sqrt().min(1));
}

Fit solve_rescaled(const Context& context, const Job& job, const Scales& scales, WarmStart start) {
  Fit fit = scales.targets.size() == 0 && scales.blocks.isOnes(0)
                ? choose_and_solve(context, job, std::move(start), true)
                : solve_and_scale_back(context, job, scales, std::move(start));
  fit.block_scales = scales.blocks;
  return fit;
}

}  // namespace randnet
