#include "moments/integer_panel.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace randnet {
namespace {

using FloatRow = Eigen::Array<float, 1, Eigen::Dynamic>;

struct Grids {
  FloatRow centre, per_unit;
};

Grids fixed_grids(const Features& features) {
  Grids grids{FloatRow(features.width()), FloatRow(features.width())};
  for (const Block& block : features.map()->blocks()) {
    const Grid grid = grid_of(features, block);
    grids.centre.segment(block.first, block.width) = grid.centre;
    grids.per_unit.segment(block.first, block.width) = grid.per_unit;
  }
  return grids;
}

// Gives each feature of an unbounded block a grid that spans its values.
void span_block(const RowBlock<float>& all, const Block& block, Precision precision, Grids& grids) {
  const auto values = all.middleCols(block.first, block.width);
  FloatRow low = values.row(0);
  FloatRow high = low;
  for (Index i = 1; i < values.rows(); ++i) {
    low = low.min(values.row(i).array());
    high = high.max(values.row(i).array());
  }
  require((high - low).allFinite(),
          "X is too large for an integer precision; use precision='float64'.");
  const FloatRow centre = low + (high - low) / 2;
  grids.centre.segment(block.first, block.width) = centre;
  // Measured from the rounded centre, so that no level can exceed the largest.
  grids.per_unit.segment(block.first, block.width) =
      largest_level(precision) / (high - centre).max(centre - low).max(1e-30F);
}

// A segment begins at a multiple of this, so sorted rows need some room for padding.
constexpr Index kSegmentMultiple = 8, kUsualPadding = 32;  // the second for each block

}  // namespace

IntegerPanel::IntegerPanel(const Features& features, Index blocks, Index /*block_rows*/,
                           int threads)
    : features_(features),
      has_grids_(has_grids(features)),
      block_scales_(RowVector::Ones(features.width())),
      levels_(features.width(), blocks * (kBlockRows + kUsualPadding),
              bits_of(features.precision())),
      blocks_(blocks),
      corrections_(2 * blocks, features.width()),
      signed_corrections_(2 * blocks, features.width()),
      scratch_(threads) {
  features.scale_blocks<double>(block_scales_);
}

RowBlock<float> IntegerPanel::scratch_for(int worker, Index rows) {
  const Index width = features_.width();
  const Index stride = kPanelVectors * ceil_div(width, kPanelVectors);  // whole cache lines
  scratch_[worker].resize(rows * stride);
  return RowMatrixOf<float>::Map(scratch_[worker].data(), rows, stride).leftCols(width);
}

RowVector IntegerPanel::load(Index block, int worker, const Rows& x, const Vector& weights,
                             CrossSum<float>& cross) {
  return has_grids_ ? load_on_grids(block, worker, x, weights, cross)
                    : load_by_range(block, worker, x, weights, cross);
}

// A few rows go all the way from inputs to packed levels while they are in cache.
RowVector IntegerPanel::load_on_grids(Index block, int worker, const Rows& x, const Vector& weights,
                                      CrossSum<float>& cross) {
  const Grids grids = fixed_grids(features_);
  LoadedRows& loaded = blocks_[block];
  loaded.weights.resize(x.rows());
  loaded.steps = block_scales_.array() / grids.per_unit.cast<double>();
  RowVector sums = RowVector::Zero(features_.width());
  const double total = weights.sum();
  const Index step = features_.rows_at_once(x);
  for (Index first = 0; first < x.rows(); first += step) {
    const Index count = std::min(step, x.rows() - first);
    RowBlock<float> levels = scratch_for(worker, count);
    features_.compute_unscaled<float>(x.slice(first, count), levels);
    Eigen::ArrayXf shrinks(count);
    for (Index i = 0; i < count; ++i) {
      const RowStep own = row_step(features_, &levels(i, 0), weights[first + i]);
      shrinks[i] = own.shrink;
      loaded.weights[first + i] = own.weight;
    }
    FloatRow plain_sums = FloatRow::Zero(sums.size());  // whole numbers below 2^24, so exact
    levels_.pack_columns(levels, grids.centre.data(), grids.per_unit.data(),
                         largest_level(features_.precision()), plain_sums.data(), 0,
                         block * kBlockRows + first, shrinks.data());
    const Vector shares = loaded.weights.segment(first, count).array().sqrt() *
                          weights.segment(first, count).array().sqrt() / total;
    if (shares.minCoeff() == shares.maxCoeff()) {
      sums += shares[0] * plain_sums.matrix().cast<double>();
    } else {
      vector_kernels().add_rows(View<const float>(levels).strided(), shares.data(), sums.data());
    }
    // C comes from the same rounded features. The targets are centred, so the levels need not be.
    cross.add_levels(levels, first, shrinks);
  }
  loaded.rounding = loaded.weights.sum() * unit_rounding(features_);
  cross.set_steps(loaded.steps);
  return block_scales_.array() * grids.centre.cast<double>() + loaded.steps.array() * sums.array();
}

RowVector IntegerPanel::load_by_range(Index block, int worker, const Rows& x, const Vector& weights,
                                      CrossSum<float>& cross) {
  const Index width = features_.width();
  RowBlock<float> levels = scratch_for(worker, x.rows());
  RowVector origin = RowVector::Zero(width);
  if (needs_origin(features_)) {
    origin = read_from_origin<float>(x, levels);
  } else {
    features_.compute_unscaled<float>(x, levels);
  }
  Grids grids = fixed_grids(features_);
  double squares = 0;  // of the steps that come from a range
  for (const Block& free : features_.map()->blocks()) {
    if (free.is_bounded()) continue;
    span_block(levels, free, features_.precision(), grids);
    squares +=
        grids.per_unit.segment(free.first, free.width).cast<double>().inverse().square().sum();
  }
  FloatRow sums = FloatRow::Zero(width);
  levels_.pack_columns(levels, grids.centre.data(), grids.per_unit.data(),
                       largest_level(features_.precision()), sums.data(), 0, block * kBlockRows);

  LoadedRows& loaded = blocks_[block];
  loaded.weights = weights;
  loaded.steps = block_scales_.array() / grids.per_unit.cast<double>();
  // A uniform error has variance step^2 / 12, and an integer projection adds about as much again.
  loaded.rounding =
      weights.sum() * (unit_rounding(features_) + squares / static_cast<double>(6 * width));
  cross.add_levels(levels, 0, Eigen::ArrayXf::Ones(x.rows()));
  cross.set_steps(loaded.steps);
  const RowVector mean = loaded.steps.array() * sums.cast<double>() / static_cast<double>(x.rows());
  corrections_.row(2 * block) = std::sqrt(weights.sum()) * mean;
  signed_corrections_.row(2 * block) = -corrections_.row(2 * block);
  return origin + block_scales_.cwiseProduct(grids.centre.matrix().cast<double>()) + mean;
}

void IntegerPanel::set_mean_correction(Index block, const RowVector& row) {
  corrections_.row(2 * block + 1) = row;
  signed_corrections_.row(2 * block + 1) = row;
}

std::vector<IntegerPanel::Segment> IntegerPanel::sort_into_segments(const Context& context,
                                                                    Index blocks) {
  // Bytes can be summed for longer without overflow, which saves passes over the tiles of G.
  const Index longest = kBlockRows * (features_.precision() == Precision::int8 ? kGroupBlocks : 1);
  std::vector<Segment> segments;
  std::vector<Index> sources;
  bool is_in_order = true;
  for (Index run = 0; run < blocks; run += kRunBlocks) {
    std::map<double, std::vector<Index>> of_weight;
    for (Index block = run; block < std::min(run + kRunBlocks, blocks); ++block) {
      for (Index row = block * kBlockRows; const double weight : blocks_[block].weights) {
        of_weight[weight].push_back(row++);
      }
    }
    is_in_order = is_in_order && of_weight.size() == 1;
    for (const auto& [weight, rows] : of_weight) {
      for (Index first = 0; first < std::ssize(rows); first += longest) {
        segments.push_back({std::ssize(sources) + first,
                            std::min(longest, std::ssize(rows) - first),
                            std::sqrt(weight) * blocks_[run].steps});
      }
      sources.insert(sources.end(), rows.begin(), rows.end());
      sources.resize(kSegmentMultiple * ceil_div(std::ssize(sources), kSegmentMultiple), -1);
    }
  }
  if (!is_in_order) levels_.gather(context, sources);
  return segments;
}

void IntegerPanel::add_corrected(const Context& context, Index blocks, Symmetric& gram) const {
  std::vector<RowVector> scales(blocks);
  for (Index k = 0; k < blocks; ++k)
    scales[k] = std::sqrt(blocks_[k].weights[0]) * blocks_[k].steps;
  gram.for_each_tile(context, [&](Index i, Index j) {
    for (Index first = 0; first < blocks; first += kGroupBlocks) {
      const Index count = std::min(kGroupBlocks, blocks - first);
      for (Index k = first; k < first + count; ++k) {
        gram.add_products(i, j, levels_, scales[k].data(), k * kBlockRows,
                          blocks_[k].weights.size());
      }
      const auto part = [&](const RowMatrix& rows, Index tile) {
        return View<const double>(
            rows.block(2 * first, tile * kTileSide, 2 * count, gram.side(tile)));
      };
      thin_product<double>(View<double>(gram.tile(i, j)).transposed(),
                           part(signed_corrections_, j).transposed(), part(corrections_, i), true);
    }
  });
}

void IntegerPanel::add_to(const Context& context, Index blocks, bool is_last, Moments& total) {
  for (Index block = 0; block < blocks; ++block) total.rounding += blocks_[block].rounding;
  Symmetric& gram = total.gram;
  const bool is_first = gram.size() == 0;
  if (!has_grids_) {
    if (is_first) gram = Symmetric::zero(context, total.width());
    return add_corrected(context, blocks, gram);
  }
  const std::vector<Segment> segments = sort_into_segments(context, blocks);
  const RowVector centres = block_scales_.array() * fixed_grids(features_).centre.cast<double>();
  const Vector centring = std::sqrt(total.weight) * (total.feature_mean - centres);
  if (is_first) gram = Symmetric(total.width());
  // A tile is cleared and centred while it is in cache, which a stream's small batches repay.
  gram.for_each_tile(context, [&](Index i, Index j) {
    auto tile = gram.tile(i, j);
    if (is_first) tile.setZero();
    for (const Segment& segment : segments) {
      gram.add_products(i, j, levels_, segment.scales.data(), segment.first, segment.rows);
    }
    for (Index k = 0; is_last && k < tile.cols(); ++k) {
      tile.col(k) -= gram.part(centring, i) * centring[j * kTileSide + k];
    }
  });
}

}  // namespace randnet
