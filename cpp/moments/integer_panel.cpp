#include "moments/integer_panel.hpp"

#include <algorithm>
#include <cmath>

namespace randnet {
namespace {

static_assert(kBlockRows * kLargestLevel * kLargestLevel < 0x1p31);

// Two strips of this many panels, and their tile of G, stay in a 512 KB cache.
constexpr Index kTilePanels = 6;

using FloatRow = Eigen::Array<float, 1, Eigen::Dynamic>;

struct Grid {
  FloatRow centre, reach;
};

Grid choose_grid(const RowBlock<float>& values, Index bounded) {
  Grid grid{FloatRow::Zero(values.cols()), FloatRow::Ones(values.cols())};
  const Index free = values.cols() - bounded;
  FloatRow low = values.row(0).tail(free);
  FloatRow high = low;
  for (Index i = 1; free > 0 && i < values.rows(); ++i) {
    low = low.min(values.row(i).tail(free).array());
    high = high.max(values.row(i).tail(free).array());
  }
  require((high - low).allFinite(), "X is too large for precision='int16'; use 'float64'.");
  grid.centre.tail(free) = low + (high - low) / 2;
  // Measured from the rounded centre, so that no level can exceed the largest.
  grid.reach.tail(free) =
      (high - grid.centre.tail(free)).max(grid.centre.tail(free) - low).max(1e-30F);
  return grid;
}

}  // namespace

IntegerPanel::IntegerPanel(const Features& features, Index blocks, Index /*block_rows*/,
                           int threads)
    : features_(features), blocks_(blocks), scratch_(threads) {}

BlockSums IntegerPanel::load(Index block, int worker, const Rows& x, const Vector& weights,
                             const RowMatrix& targets) {
  RowMatrixOf<float>& levels = scratch_[worker];
  levels.resize(x.rows(), features_.width());
  const RowVector origin = compute_shifted<float>(features_, x, levels);
  const Grid grid = choose_grid(levels, features_.bounded_columns());
  const FloatRow per_unit = kLargestLevel / grid.reach;
  FloatRow sums = FloatRow::Zero(levels.cols());  // whole numbers below 2^24, so exact
  for (auto row : levels.rowwise()) {
    row = ((row.array() - grid.centre) * per_unit).rint();
    sums += row.array();
  }

  Block& packed = blocks_[block];
  packed.levels.pack_columns(levels);
  const auto count = static_cast<double>(x.rows());
  const RowVector steps = per_unit.cast<double>().inverse();
  packed.steps = std::sqrt(weights[0]) * steps;
  packed.centring = packed.steps.array() * sums.cast<double>() / std::sqrt(count);
  // A uniform error has variance step^2 / 12, and an integer projection adds about as much again.
  packed.rounding = count * packed.steps.cwiseAbs2().mean() / 6;

  // C comes from the same rounded features. The targets are centred, so the levels need not be.
  const RowVector mean = grid.centre.cast<double>() + steps.array() * sums.cast<double>() / count;
  return {origin + mean, packed.steps.asDiagonal() * cross_product<float>(levels, targets)};
}

void IntegerPanel::Block::add_tile(Index row_panel, Index col_panel, Matrix& gram) const {
  IntegerTile tile;
  integer_product(levels, col_panel, levels, row_panel, tile);
  const Index top = row_panel * kLanes;
  const Index left = col_panel * kLanes;
  const auto add = [&]<int Rows>(std::integral_constant<int, Rows>, Index rows) {
    const auto part = [&](const RowVector& all) {
      return Eigen::Array<double, Rows, 1, 0, kLanes, 1>(all.segment<Rows>(top, rows));
    };
    const auto row_steps = part(steps);
    const auto row_centring = part(centring);
    const auto row_link = part(link);
    for (Index j = left; j < std::min(left + kLanes, gram.cols()); ++j) {
      const Eigen::Map<const Eigen::Array<std::int32_t, Rows, 1>> sums(tile[j - left].data(), rows);
      gram.col(j).segment<Rows>(top, rows).array() +=
          sums.template cast<double>() * row_steps * steps[j] - row_centring * centring[j] +
          row_link * link[j];
    }
  };
  if (top + kLanes <= gram.rows()) {
    add(std::integral_constant<int, kLanes>(), kLanes);
  } else {
    add(std::integral_constant<int, Eigen::Dynamic>(), gram.rows() - top);
  }
}

void IntegerPanel::add_to(const Context& context, Index blocks, Matrix& gram) {
  const Index panels = ceil_div(gram.rows(), kLanes);
  const Index sides = ceil_div(panels, kTilePanels);
  context.parallel_for(sides * (sides + 1) / 2, [&](Index index, int) {
    const auto [row, col] = lower_tile(index);
    const Index row_end = std::min((row + 1) * kTilePanels, panels);
    for (Index block = 0; block < blocks; ++block) {
      for (Index i = row * kTilePanels; i < row_end; ++i) {
        for (Index j = col * kTilePanels; j < std::min((col + 1) * kTilePanels, i + 1); ++j) {
          blocks_[block].add_tile(i, j, gram);
        }
      }
    }
  });
  for (Index block = 0; block < blocks; ++block) rounding_ += blocks_[block].rounding;
}

}  // namespace randnet
