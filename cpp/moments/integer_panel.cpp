#include "moments/integer_panel.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>

namespace randnet {
namespace {

using FloatRow = Eigen::Array<float, 1, Eigen::Dynamic>;

struct Grids {
  FloatRow centre, per_unit;
};

Grids fixed_grids(const Features& features) {
  Grids grids{FloatRow(features.width()), FloatRow(features.width())};
  for (Index k = 0; const Block& block : features.map()->blocks()) {
    const Grid grid = features.grid(k++);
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

}  // namespace

IntegerPanel::IntegerPanel(const Features& features, Index blocks, Index /*block_rows*/,
                           int threads)
    : features_(features),
      has_fixed_grid_(features.map()->is_bounded()),
      levels_(features.width(), blocks * kBlockRows, bits_of(features.precision())),
      blocks_(blocks),
      corrections_(2 * blocks, features.width()),
      signed_corrections_(2 * blocks, features.width()),
      scratch_(threads) {}

RowVector IntegerPanel::load(Index block, int worker, const Rows& x, const Vector& weights,
                             CrossSum<float>& cross) {
  const Index width = features_.width();
  auto unbounded = features_.map()->blocks() | std::views::filter(std::not_fn(&Block::is_bounded));
  Grids grids = fixed_grids(features_);
  FloatRow sums = FloatRow::Zero(width);  // whole numbers below 2^24, so exact
  RowVector origin;
  // On a fixed grid a few rows go all the way from inputs to packed levels while they are in cache.
  const Index step = has_fixed_grid_ ? features_.rows_at_once(x) : x.rows();
  const Index stride = kPanelVectors * ceil_div(width, kPanelVectors);  // whole cache lines
  scratch_[worker].resize(step * stride);
  for (Index first = 0; first < x.rows(); first += step) {
    const Rows part = x.slice(first, step);
    RowBlock<float> levels =
        RowMatrixOf<float>::Map(scratch_[worker].data(), part.rows(), stride).leftCols(width);
    origin = compute_shifted<float>(features_, part, levels);
    for (const Block& free : unbounded) span_block(levels, free, features_.precision(), grids);
    levels_.pack_columns(levels, grids.centre.data(), grids.per_unit.data(),
                         largest_level(features_.precision()), sums.data(), 0,
                         block * kBlockRows + first);
    // C comes from the same rounded features. The targets are centred, so the levels need not be.
    cross.add(levels, first);
  }

  LoadedRows& loaded = blocks_[block];
  const auto count = static_cast<double>(x.rows());
  const RowVector steps = grids.per_unit.cast<double>().inverse();
  loaded.rows = x.rows();
  loaded.steps = std::sqrt(weights[0]) * steps;
  corrections_.row(2 * block) = loaded.steps.array() * sums.cast<double>() / std::sqrt(count);
  signed_corrections_.row(2 * block) = -corrections_.row(2 * block);
  // A uniform error has variance step^2 / 12, and an integer projection adds about as much again.
  loaded.rounding = 0;
  for (const Block& free : unbounded) {
    loaded.rounding += count / static_cast<double>(6 * width) *
                       loaded.steps.segment(free.first, free.width).squaredNorm();
  }

  const RowVector mean = grids.centre.cast<double>() + steps.array() * sums.cast<double>() / count;
  cross.set_steps(loaded.steps);
  return origin + mean;
}

void IntegerPanel::set_mean_correction(Index block, const RowVector& row) {
  corrections_.row(2 * block + 1) = row;
  signed_corrections_.row(2 * block + 1) = row;
}

void IntegerPanel::add_group(Index first, Index count, Index i, Index j, Symmetric& gram) const {
  const auto part = [&](const RowMatrix& rows, Index tile) {
    return View<const double>(rows.block(2 * first, tile * kTileSide, 2 * count, gram.side(tile)));
  };
  // Blocks of bytes on one grid can be summed as one, which saves passes over the tile.
  const Index together = features_.precision() == Precision::int8 && has_fixed_grid_ ? count : 1;
  for (Index block = first; block < first + count; block += together) {
    const Index rows = (together - 1) * kBlockRows + blocks_[block + together - 1].rows;
    gram.add_products(i, j, levels_, blocks_[block].steps.data(), block * kBlockRows, rows);
  }
  if (has_fixed_grid_) return;
  thin_product<double>(View<double>(gram.tile(i, j)).transposed(),
                       part(signed_corrections_, j).transposed(), part(corrections_, i), true);
}

void IntegerPanel::add_to(const Context& context, Index blocks, Symmetric& gram) {
  gram.for_each_tile(context, [&](Index i, Index j) {
    for (Index first = 0; first < blocks; first += kGroupBlocks) {
      add_group(first, std::min(kGroupBlocks, blocks - first), i, j, gram);
    }
  });
  for (Index block = 0; block < blocks; ++block) rounding_ += blocks_[block].rounding;
}

void IntegerPanel::finish(const Context& context, Moments& total) const {
  total.rounding = rounding_;
  if (!has_fixed_grid_) return;
  const RowVector centres = fixed_grids(features_).centre.cast<double>();
  const Vector centring = std::sqrt(total.weight) * (total.feature_mean - centres);
  Symmetric& gram = total.gram;
  gram.for_each_tile(context, [&](Index i, Index j) {
    gram.tile(i, j) -= gram.part(centring, i).lazyProduct(gram.part(centring, j).transpose());
  });
}

}  // namespace randnet
