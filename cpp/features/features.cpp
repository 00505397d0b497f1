#include "features/features.hpp"

#include <algorithm>

#include "support/products.hpp"

namespace randnet {

template <class T>
void Features::compute_unscaled(const Rows& x, RowBlock<T> out) const {
  require_fit(x);
  const FeatureMap& map = purpose_ == Purpose::moments ? map_->as_trained() : *map_;
  if constexpr (std::is_same_v<T, float>) {
    map.fill_single(x, arithmetic_, out);
  } else if (is_single()) {
    RowMatrixOf<float> single(out.rows(), out.cols());
    map.fill_single(x, arithmetic_, single);
    out = single.cast<double>();
  } else {
    map.fill(x, out);
  }
}

template <class T>
void Features::scale_blocks(RowBlock<T> rows) const {
  for (Index k = 0; k < block_scales_.size(); ++k) {
    if (block_scales_[k] == 1) continue;
    const Block& block = map_->blocks()[k];
    rows.middleCols(block.first, block.width) *= static_cast<T>(block_scales_[k]);
  }
}

template <class T>
void Features::compute(const Rows& x, RowBlock<T> out) const {
  require(std::is_same_v<T, double> || is_single(),
          "A float64 layer cannot give float32 features.");
  compute_unscaled<T>(x, out);
  scale_blocks<T>(out);
}

template <class T>
void Features::transform(const Context& context, const Rows& x, RowBlock<T> out) const {
  const Index step = rows_per_task(context, x.rows(), width());
  context.parallel_for(ceil_div(x.rows(), step), [&](Index index, int) {
    const Rows block = x.slice(index * step, step);
    compute<T>(block, out.middleRows(index * step, block.rows()));
  });
}

Index rows_per_task(const Context& context, Index rows, Index width) {
  const Index threads = context.threads();
  const Index tasks = threads * ceil_div(rows, threads * rows_per_read(width / 2, kBlockRows));
  return 32 * std::max(ceil_div(rows, 32 * std::max(tasks, Index{1})), Index{1});
}

template void Features::compute(const Rows&, RowBlock<float>) const;
template void Features::compute(const Rows&, RowBlock<double>) const;
template void Features::compute_unscaled(const Rows&, RowBlock<float>) const;
template void Features::compute_unscaled(const Rows&, RowBlock<double>) const;
template void Features::scale_blocks(RowBlock<float>) const;
template void Features::scale_blocks(RowBlock<double>) const;
template void Features::transform(const Context&, const Rows&, RowBlock<float>) const;
template void Features::transform(const Context&, const Rows&, RowBlock<double>) const;

}  // namespace randnet
