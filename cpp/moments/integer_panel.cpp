#include "moments/integer_panel.hpp"

#include <algorithm>
#include <cmath>

namespace randnet {
namespace {

using FloatRow = Eigen::Array<float, 1, Eigen::Dynamic>;

struct Grids {
  FloatRow centre, per_unit;
};

// Gives the columns after the bounded ones grids that span their values.
void span_free_columns(const RowBlock<float>& values, const Features& features, Grids& grids) {
  const Index free = values.cols() - features.bounded_columns();
  if (free == 0) return;
  FloatRow low = values.row(0).tail(free);
  FloatRow high = low;
  for (Index i = 1; i < values.rows(); ++i) {
    low = low.min(values.row(i).tail(free).array());
    high = high.max(values.row(i).tail(free).array());
  }
  require((high - low).allFinite(),
          "X is too large for an integer precision; use precision='float64'.");
  const FloatRow centre = low + (high - low) / 2;
  grids.centre.tail(free) = centre;
  // Measured from the rounded centre, so that no level can exceed the largest.
  grids.per_unit.tail(free) =
      largest_level(features.precision()) / (high - centre).max(centre - low).max(1e-30F);
}

}  // namespace

IntegerPanel::IntegerPanel(const Features& features, Index blocks, Index /*block_rows*/,
                           int threads)
    : features_(features),
      levels_(features.width(), blocks * kBlockRows, bits_of(features.precision())),
      blocks_(blocks),
      corrections_(2 * blocks, features.width()),
      signed_corrections_(2 * blocks, features.width()),
      scratch_(threads) {}

RowVector IntegerPanel::load(Index block, int worker, const Rows& x, const Vector& weights,
                             CrossSum<float>& cross) {
  const Index width = features_.width();
  const Grid fixed = features_.bounded_grid();
  Grids grids{FloatRow::Constant(width, fixed.centre), FloatRow::Constant(width, fixed.per_unit)};
  FloatRow sums = FloatRow::Zero(width);  // whole numbers below 2^24, so exact
  RowVector origin;
  // On a fixed grid a few rows go all the way from inputs to packed levels while they are in cache.
  const Index step = has_fixed_grid() ? features_.rows_at_once(x) : x.rows();
  const Index stride = kPanelVectors * ceil_div(width, kPanelVectors);  // whole cache lines
  scratch_[worker].resize(step * stride);
  for (Index first = 0; first < x.rows(); first += step) {
    const Rows part = x.slice(first, step);
    RowBlock<float> levels =
        RowMatrixOf<float>::Map(scratch_[worker].data(), part.rows(), stride).leftCols(width);
    origin = compute_shifted<float>(features_, part, levels);
    span_free_columns(levels, features_, grids);
    levels_.pack_columns(levels, grids.centre.data(), grids.per_unit.data(),
                         largest_level(features_.precision()), sums.data(), 0,
                         block * kBlockRows + first);
    // C comes from the same rounded features. The targets are centred, so the levels need not be.
    cross.add(levels, first);
  }

  Block& loaded = blocks_[block];
  const auto count = static_cast<double>(x.rows());
  const RowVector steps = grids.per_unit.cast<double>().inverse();
  loaded.rows = x.rows();
  loaded.steps = std::sqrt(weights[0]) * steps;
  corrections_.row(2 * block) = loaded.steps.array() * sums.cast<double>() / std::sqrt(count);
  signed_corrections_.row(2 * block) = -corrections_.row(2 * block);
  // A uniform error has variance step^2 / 12, and an integer projection adds about as much again.
  loaded.rounding = count / static_cast<double>(6 * width) *
                    loaded.steps.tail(width - features_.bounded_columns()).squaredNorm();

  const RowVector mean = grids.centre.cast<double>() + steps.array() * sums.cast<double>() / count;
  cross.set_steps(loaded.steps);
  return origin + mean;
}

void IntegerPanel::link(Index block, const RowVector& row) {
  corrections_.row(2 * block + 1) = row;
  signed_corrections_.row(2 * block + 1) = row;
}

void IntegerPanel::add_group(Index first, Index count, Index i, Index j, Symmetric& gram) const {
  const auto part = [&](const RowMatrix& rows, Index tile) {
    return View<const double>(rows.block(2 * first, tile * kTileSide, 2 * count, gram.side(tile)));
  };
  // Blocks of bytes on one grid can be summed as one, which saves passes over the tile.
  const Index together = features_.precision() == Precision::int8 && has_fixed_grid() ? count : 1;
  for (Index block = first; block < first + count; block += together) {
    const Index rows = (together - 1) * kBlockRows + blocks_[block + together - 1].rows;
    gram.add_products(i, j, levels_, blocks_[block].steps.data(), block * kBlockRows, rows);
  }
  if (has_fixed_grid()) return;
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
  if (!has_fixed_grid()) return;
  const double centre = features_.bounded_grid().centre;
  const Vector centring = std::sqrt(total.weight) * (total.feature_mean.array() - centre);
  Symmetric& gram = total.gram;
  gram.for_each_tile(context, [&](Index i, Index j) {
    gram.tile(i, j) -= gram.part(centring, i).lazyProduct(gram.part(centring, j).transpose());
  });
}

}  // namespace randnet
