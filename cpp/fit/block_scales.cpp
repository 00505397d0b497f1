// There are three steps. A block with a list of scales takes one from a quick search. Layers side
// by side are then weighed against each other, and last a direct link is tried at a dominant scale,
// both by the held-out error of whole fits.
#include "fit/block_scales.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "fit/rescaling.hpp"
#include "search/block_scale.hpp"

namespace randnet {

namespace {

// The ratios of one layer's scale to the others' that are tried. The search cannot stop early,
// since the error is flat for as long as either side outweighs the other.
constexpr std::array kLayerRatios{0x1p-3, 0x1p3, 0x1p-8, 0x1p8};
// Held-out errors are noisy, so a change must gain this share of the error.
constexpr double kLeastLayerGain = 0.002;
// In a near tie a dominant direct link is better, since it extrapolates beyond the training rows.
constexpr double kDirectLinkAllowance = 0.005;

WarmStart choose_listed_scales(const Context& context, const Job& job, Scales& scales) {
  WarmStart start;
  for (Index k = 0; k < scales.blocks.size() && job.data.sampled_rows; ++k) {
    const Block& block = job.data.map->blocks()[k];
    if (block.penalty_scales.empty()) continue;
    start.fold.reset();  // frees one G before the next is made
    BlockChoice choice = choose_block_scale(context, *job.moments, job.features, block,
                                            *job.data.sampled_rows, scales.targets);
    scales.blocks[k] = choice.scale;
    start = {{}, choice.guess, std::move(choice.fold)};
  }
  return start;
}

// No layer is ever scaled up, since that would magnify its rounding beyond what the moments record.
// To favour one, all the others are scaled down.
Scales with_layer_at(const std::vector<Block>& blocks, Scales scales, Index layer, double ratio) {
  for (Index k = 0; k < scales.blocks.size(); ++k) {
    scales.blocks[k] *= std::min(blocks[k].layer == layer ? ratio : 1 / ratio, 1.0);
  }
  return scales;
}

// Tries `layer` at each ratio. `best` is the fit at `scales`, on entry and on return.
void weigh_layer(const Context& context, const Job& job, const Matrix& start, Index layer,
                 Scales& scales, Fit& best) {
  const Scales first = scales;
  for (const double ratio : kLayerRatios) {
    const Scales tried = with_layer_at(job.data.map->blocks(), first, layer, ratio);
    Fit fit = solve_rescaled(context, job, tried, {start});
    if (!(fit.error < best.error - kLeastLayerGain * std::abs(best.error))) continue;
    scales = tried;
    best = std::move(fit);
  }
}

// Scales up the blocks that may dominate, until they are almost unpenalised and fit the whole
// linear trend.
Scales with_dominant_blocks(const Job& job, Scales scales) {
  const std::vector<Block>& blocks = job.data.map->blocks();
  const RowVector squares = job.moments->feature_squares();
  double of_dominant = 0, of_rest = 0;
  for (Index k = 0; const Block& block : blocks) {
    (block.may_dominate ? of_dominant : of_rest) +=
        std::pow(scales.blocks[k++], 2) * squares.segment(block.first, block.width).sum();
  }
  if (!(of_dominant > 0 && of_rest > 0)) return scales;
  const double factor = std::max(std::sqrt(1000 * of_rest / of_dominant), 1.0);
  for (Index k = 0; k < scales.blocks.size(); ++k) {
    if (blocks[k].may_dominate) scales.blocks[k] *= factor;
  }
  return scales;
}

}  // namespace

Fit solve_at_best_scales(const Context& context, const Job& job, const Matrix& start) {
  const std::vector<Block>& blocks = job.data.map->blocks();
  Scales scales{job.plan.block_scales,
                job.plan.equalises_targets ? equalising_target_scales(job) : RowVector()};
  if (scales.blocks.size() > 0) return solve_rescaled(context, job, scales, {start});

  scales.blocks.setOnes(std::ssize(blocks));
  WarmStart warm = choose_listed_scales(context, job, scales);
  warm.weights = start;
  Fit best = solve_rescaled(context, job, scales, std::move(warm));
  if (!std::isfinite(best.error)) return best;

  for (Index layer = 1; layer <= blocks.back().layer; ++layer) {
    weigh_layer(context, job, start, layer, scales, best);
  }
  if (std::ranges::none_of(blocks, &Block::may_dominate)) return best;
  Fit linear = solve_rescaled(context, job, with_dominant_blocks(job, scales), {start});
  const bool wins = linear.error <= best.error + kDirectLinkAllowance * std::abs(best.error);
  // Rounding that hides part of the inputs shows only in the fit at equal scales.
  if (is_integer(job.features.precision()) && best.diagnostics.rounding_matters) {
    linear.diagnostics.rounding_matters = true;
  }
  return std::move(wins ? linear : best);
}

}  // namespace randnet
