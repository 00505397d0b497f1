#include "features/features.hpp"

#include <algorithm>

#include "support/products.hpp"

namespace randnet {

Grid Features::unscaled_grid(const Block& block) const {
  // Saved int16 moments have sigmoids on the upper half of the levels.
  const bool halved = precision_ == Precision::int8 && block.bounds == Bounds::zero_to_one;
  return halved ? Grid{0.5, 2 * largest_level(precision_)} : Grid{0, largest_level(precision_)};
}

Grid Features::grid(Index block) const {
  const Grid unscaled = unscaled_grid(map_->blocks()[block]);
  const auto scale = static_cast<float>(block_scales_.size() > 0 ? block_scales_[block] : 1);
  return {unscaled.centre * scale, unscaled.per_unit / scale};
}

template <class T>
void Features::compute(const Rows& x, RowBlock<T> out) const {
  require_fit(x);
  const FeatureMap& map = purpose_ == Purpose::moments ? map_->as_trained() : *map_;
  if constexpr (std::is_same_v<T, float>) {
    require(is_single(), "A float64 layer cannot give float32 features.");
    map.fill_single(x, arithmetic_, out);
  } else if (is_single()) {
    RowMatrixOf<float> single(out.rows(), out.cols());
    map.fill_single(x, arithmetic_, single);
    out = single.cast<double>();
  } else {
    map.fill(x, out);
  }
  for (Index k = 0; k < block_scales_.size(); ++k) {
    if (block_scales_[k] == 1) continue;
    const Block& block = map_->blocks()[k];
    out.middleCols(block.first, block.width) *= static_cast<T>(block_scales_[k]);
  }
}

template <class T>
void Features::transform(const Context& context, const Rows& x, RowBlock<T> out) const {
  const bool rounds = purpose_ == Purpose::moments;
  const Index task = rows_per_task(context, x.rows(), width());
  const Index step = rounds ? std::min(task, rows_at_once(x)) : task;
  context.parallel_for(ceil_div(x.rows(), step), [&](Index index, int) {
    const Rows block = x.slice(index * step, step);
    compute<T>(block, out.middleRows(index * step, block.rows()));
    if (rounds) round_to_levels<T>(out.middleRows(index * step, block.rows()));
  });
}

template <class T>
void Features::round_to_levels(RowBlock<T> rows) const {
  if (!is_integer(precision_)) return;
  for (Index k = 0; k < std::ssize(map_->blocks()); ++k) {
    const Block& block = map_->blocks()[k];
    if (!block.is_bounded()) continue;
    const Grid levels = grid(k);
    for (Index i = 0; i < rows.rows(); ++i) {
      float_kernels<T>().round(&rows(i, block.first), block.width, levels, &rows(i, block.first));
    }
  }
}

double Features::rounding_noise(const Rows& x) const {
  if (!is_integer(precision_)) return 0;
  double uniform = 0;
  for (const Block& block : map_->blocks()) {
    if (!block.is_bounded()) continue;
    const double step = 1 / unscaled_grid(block).per_unit;
    uniform += step * step / 12 * static_cast<double>(block.width) / static_cast<double>(width());
  }
  // A 16-bit projection adds about as much again to the error of 12 bits, and nothing to that of 8.
  if (precision_ == Precision::int16) {
    return arithmetic_ == Arithmetic::sixteen_bits ? 2 * uniform : uniform;
  }
  if (arithmetic_ != Arithmetic::eight_bits || x.rows() == 0) return uniform;
  // The error of an 8-bit projection depends on how uneven the rows are, so it is measured.
  std::vector<Index> chosen(std::min(x.rows(), kThin));
  for (Index k = 0; k < std::ssize(chosen); ++k) chosen[k] = k * x.rows() / std::ssize(chosen);
  RowMatrix coarse(chosen.size(), width()), exact(chosen.size(), width());
  compute<double>(x.select(chosen), coarse);
  Features(map_, Precision::float64, purpose_).compute<double>(x.select(chosen), exact);
  return uniform + (coarse - exact).squaredNorm() / static_cast<double>(exact.size());
}

Index rows_per_task(const Context& context, Index rows, Index width) {
  const Index threads = context.threads();
  const Index tasks = threads * ceil_div(rows, threads * rows_per_read(width / 2, kBlockRows));
  return 32 * std::max(ceil_div(rows, 32 * std::max(tasks, Index{1})), Index{1});
}

template void Features::compute(const Rows&, RowBlock<float>) const;
template void Features::compute(const Rows&, RowBlock<double>) const;
template void Features::round_to_levels(RowBlock<float>) const;
template void Features::round_to_levels(RowBlock<double>) const;
template void Features::transform(const Context&, const Rows&, RowBlock<float>) const;
template void Features::transform(const Context&, const Rows&, RowBlock<double>) const;

}  // namespace randnet
