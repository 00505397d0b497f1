#include "moments/levels.hpp"

#include <algorithm>
#include <cmath>

namespace randnet {
namespace {

// The size that the grid of an unbounded block reaches. A row beyond it takes larger steps for all
// of its blocks, which few rows of standardised inputs need.
constexpr float kReach = 4;

double next_power_of_two(double value) {
  int exponent = 0;
  return std::frexp(value, &exponent) == 0.5 ? value : std::ldexp(1.0, exponent);
}

}  // namespace

bool has_grid(const Features& features, const Block& block) {
  return is_integer(features.precision()) &&
         (block.is_bounded() || features.steps() != Steps::by_block);
}

bool has_grids(const Features& features) {
  return std::ranges::all_of(features.map()->blocks(),
                             [&](const Block& block) { return has_grid(features, block); });
}

Grid grid_of(const Features& features, const Block& block) {
  const float largest = largest_level(features.precision());
  if (!block.is_bounded()) return {0, largest / kReach};
  // Saved int16 moments have sigmoids on the upper half of the levels.
  const bool halved =
      features.precision() == Precision::int8 && block.bounds == Bounds::zero_to_one;
  return halved ? Grid{0.5, 2 * largest} : Grid{0, largest};
}

RowStep row_step(const Features& features, const float* row, double weight) {
  if (features.steps() == Steps::by_block) return {1, weight};
  double excess = 1e-30;  // of the row's features over their grids
  for (const Block& block : features.map()->blocks()) {
    const double own = block.is_bounded()
                           ? 1
                           : vector_kernels().measure(row + block.first, block.width).peak / kReach;
    excess = std::max(excess, own);
  }
  require(excess < 1e30, "X is too large for an integer precision; use precision='float64'.");
  const bool folds = features.steps() == Steps::by_row_and_weight;
  // The weight's exponent stays apart, so that no product leaves the range of a double.
  const double outside = folds ? next_power_of_two(weight) : weight;
  const double inside = weight / outside;
  const double group = next_power_of_two(inside * excess * excess);
  return {static_cast<float>(std::sqrt(inside / group)), outside * group};
}

template <class T>
double compute_rounded(const Features& features, const Rows& x, const Vector& weights,
                       RowBlock<T> out) {
  features.compute_unscaled<T>(x, out);
  double total = 0;
  for (Index i = 0; is_integer(features.precision()) && i < out.rows(); ++i) {
    const Eigen::Ref<const RowVectorOf<float>> narrow = out.row(i).template cast<float>();
    const RowStep step = row_step(features, narrow.data(), weights[i]);
    total += step.weight;
    for (const Block& block : features.map()->blocks()) {
      if (!has_grid(features, block)) continue;
      const Grid grid = grid_of(features, block);
      T* values = &out(i, block.first);
      float_kernels<T>().round(values, block.width, {grid.centre, grid.per_unit * step.shrink},
                               values);
    }
  }
  features.scale_blocks<T>(out);
  return total * unit_rounding(features);
}

// A uniform error has variance step^2 / 12. A 16-bit projection adds about as much again to the
// error of 12 bits, and nothing to that of 8.
double unit_rounding(const Features& features, const Block& block) {
  const bool doubles =
      features.precision() == Precision::int16 && features.arithmetic() == Arithmetic::sixteen_bits;
  return std::pow(double{grid_of(features, block).per_unit}, -2) / (doubles ? 6 : 12);
}

double unit_rounding(const Features& features) {
  double sum = 0;
  for (const Block& block : features.map()->blocks()) {
    if (!has_grid(features, block)) continue;
    sum += static_cast<double>(block.width) * unit_rounding(features, block);
  }
  return sum / static_cast<double>(features.width());
}

// It depends on how uneven the rows are, so it is measured.
double projection_noise(const Features& features, const Rows& x) {
  if (features.arithmetic() != Arithmetic::eight_bits || x.rows() == 0) return 0;
  std::vector<Index> chosen(std::min(x.rows(), kThin));
  for (Index k = 0; k < std::ssize(chosen); ++k) chosen[k] = k * x.rows() / std::ssize(chosen);
  RowMatrix coarse(chosen.size(), features.width()), exact(chosen.size(), features.width());
  features.compute_unscaled<double>(x.select(chosen), coarse);
  Features(features.map(), Precision::float64)
      .for_moments()
      .compute<double>(x.select(chosen), exact);
  return (coarse - exact).squaredNorm() / static_cast<double>(exact.size());
}

RowMatrix features_for_moments(const Context& context, const Features& features,
                               const Dataset& data, double* rounding) {
  const Features coarse = features.for_moments();
  RowMatrix out = large_matrix(data.rows(), features.width());
  const Index step = std::min(rows_per_task(context, data.rows(), features.width()),
                              coarse.rows_at_once(data.inputs));
  Vector roundings(ceil_div(data.rows(), step));
  context.parallel_for(roundings.size(), [&](Index index, int) {
    const Dataset block = data.slice(index * step, step);
    roundings[index] = compute_rounded<double>(coarse, block.inputs, block.read_weights(),
                                               out.middleRows(index * step, block.rows()));
  });
  if (rounding != nullptr) *rounding += roundings.sum();
  return out;
}

template double compute_rounded(const Features&, const Rows&, const Vector&, RowBlock<float>);
template double compute_rounded(const Features&, const Rows&, const Vector&, RowBlock<double>);

}  // namespace randnet
