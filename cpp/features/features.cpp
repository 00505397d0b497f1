#include "features/features.hpp"

#include <algorithm>

#include "support/products.hpp"

namespace randnet {

Grid Features::bounded_grid() const {
  // Saved int16 moments have sigmoids on the upper half of the levels.
  const bool halved = precision_ == Precision::int8 && !map_->bounds().is_signed;
  return halved ? Grid{0.5, 2 * largest_level(precision_)} : Grid{0, largest_level(precision_)};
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
  if (link_scale_ != 1) out.rightCols(map_->links()) *= static_cast<T>(link_scale_);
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
void Features::round_to_levels(RowBlock<T> block) const {
  if (!is_integer(precision_)) return;
  const Index columns = bounded_columns();
  const Grid grid = bounded_grid();
  for (Index i = 0; i < block.rows(); ++i) {
    float_kernels<T>().round(&block(i, 0), columns, grid, &block(i, 0));
  }
}

double Features::rounding_noise(const Rows& x) const {
  if (!is_integer(precision_)) return 0;
  const double step = 1 / bounded_grid().per_unit;
  const double uniform =
      step * step / 12 * static_cast<double>(bounded_columns()) / static_cast<double>(width());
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
