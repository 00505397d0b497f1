#include "layer/features.hpp"

#include <algorithm>

#include "layer/hadamard_projection.hpp"
#include "support/products.hpp"

namespace randnet {
namespace {

// Below this share of nonzeros, adding rows of R beats a dense product.
constexpr double kSparseDensity = 0.06;

}  // namespace

Features::Features(std::shared_ptr<const Layer> layer, Precision precision)
    : layer_(std::move(layer)), width_(layer_->width()), precision_(precision) {
  if (!layer_->is_hadamard()) {
    zero_row_.setZero(layer_->units());
    for (Index j = 0; j < inputs(); ++j) {
      zero_row_ -= layer_->offset[j] * layer_->scale[j] * layer_->weights.row(j);
    }
  }
  if (is_single() && ZeroSkippingProjection::suits(*layer_)) skipping_.emplace(*layer_);
  if (precision == Precision::int16 && IntegerProjection::suits(*layer_)) {
    integers_.emplace(*layer_);
  } else if (is_single()) {
    single_weights_ = (layer_->is_hadamard() ? layer_->signs : layer_->weights).cast<float>();
  }
}

Index Features::bounded_columns() const {
  return layer_ && layer_->activation != Activation::relu ? layer_->units() : 0;
}

void Features::project(RowMatrixOf<float>& inputs, RowBlock<float> out) const {
  if (integers_) {
    integers_->project(inputs, out);
  } else if (layer_->is_hadamard()) {
    project_hadamard<float>(single_weights_, inputs, out);
  } else {
    gemm<float>(out, inputs, single_weights_);
  }
}

void Features::project(const RowMatrix& inputs, RowBlock<double> out) const {
  if (layer_->is_hadamard()) {
    project_hadamard<double>(layer_->signs, inputs, out);
  } else {
    gemm<double>(out, inputs, layer_->weights);
  }
}

RowMatrix Features::project_sparse(const Rows& x) const {
  // Always in double: centring cancels here, after the product instead of before it.
  RowMatrix out = zero_row_.replicate(x.rows(), 1);
  x.for_each_entry([&](Index i, Index j, double value) {
    out.row(i) += value * layer_->scale[j] * layer_->weights.row(j);
  });
  return out;
}

template <class T>
void Features::scale_and_project(const Rows& x, RowBlock<T> units, RowBlock<T> links) const {
  RowMatrixOf<T> scaled(x.rows(), inputs());
  x.read<T>(scaled, skipping_ ? skipping_->origin() : layer_->offset, layer_->scale);
  std::vector<Index> remaining;
  if constexpr (std::is_same_v<T, float>) {
    if (skipping_) {
      remaining = skipping_->project(scaled, units);
      scaled.rowwise() += skipping_->shift();
    }
  }
  if (links.cols() > 0) links = scaled;
  if (!skipping_ || std::ssize(remaining) == x.rows()) {
    project(scaled, units);
  } else if (!remaining.empty()) {
    RowMatrixOf<T> dense = scaled(remaining, Eigen::placeholders::all);
    RowMatrixOf<T> projected(dense.rows(), units.cols());
    project(dense, projected);
    units(remaining, Eigen::placeholders::all) = projected;
  }
}

template <class T>
void Features::compute_layer(const Rows& x, RowBlock<T> out) const {
  const Layer& layer = *layer_;
  const bool sparse = x.density() < kSparseDensity && !layer.is_hadamard() && !layer.direct_link;
  // BLAS repacks R on every call and wants many rows; the other products want theirs in cache.
  const bool by_blas = !integers_ && !layer.is_hadamard() && inputs() > 32;
  const Index step = sparse ? kBlockRows : rows_per_read(inputs(), by_blas ? kBlockRows : 256);
  const RowVectorOf<T> bias = layer.bias.cast<T>();
  for (Index first = 0; first < x.rows(); first += step) {
    const Rows part = x.slice(first, step);
    RowBlock<T> units = out.block(first, 0, part.rows(), layer.units());
    if (sparse) {
      units = project_sparse(part).cast<T>();
    } else {
      scale_and_project<T>(part, units,
                           out.middleRows(first, part.rows()).rightCols(width_ - layer.units()));
    }
    for (Index i = 0; i < units.rows(); ++i) {
      // The sum finds an overflow before a bounded activation can hide it.
      require(std::isfinite((units.row(i) += bias).sum()),
              "X is too large: the hidden layer overflowed. Check its values, scale it, or use "
              "precision='float64'.");
      activate<T>(layer.activation, units.middleRows(i, 1));
    }
  }
}

template <class T>
void Features::compute(const Rows& x, RowBlock<T> out) const {
  require(x.cols() == inputs(), "X has the wrong number of features.");
  if (!layer_) {
    x.read<T>(out);
  } else if (is_single() == std::is_same_v<T, float>) {
    compute_layer<T>(x, out);
  } else {
    require(is_single(), "A float64 layer cannot give float32 features.");
    RowMatrixOf<float> single(out.rows(), out.cols());
    compute_layer<float>(x, single);
    out = single.cast<T>();
  }
}

template <class T>
void Features::transform(const Context& context, const Rows& x, RowBlock<T> out) const {
  const Index step = rows_per_task(context, x.rows(), width_);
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
template void Features::transform(const Context&, const Rows&, RowBlock<float>) const;
template void Features::transform(const Context&, const Rows&, RowBlock<double>) const;

}  // namespace randnet
