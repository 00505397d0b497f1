#include "layer/features.hpp"

#include <algorithm>

#include "layer/hadamard_projection.hpp"
#include "support/products.hpp"

namespace randnet {
namespace {

// Below this share of nonzeros, adding rows of R beats a dense product.
constexpr double kSparseDensity = 0.06;

// Skipping zeros pays up to one nonzero in this many inputs: each of its multiply-adds needs a
// load.
constexpr Index kInputsPerNonzero = 3;
// Against 8-bit products, and against 16-bit ones if R in floats would not stay in any cache.
constexpr Index kInputsPerRareNonzero = 25;
constexpr Index kMostCachedWeights = Index{1} << 22;
constexpr Index kRowsInCache = 64;

}  // namespace

Features::Features(std::shared_ptr<const PackedLayer> layer, Precision precision)
    : layer_(std::move(layer)), width_(layer_->width()), precision_(precision) {
  // Under int8 the error of 16 bits is lost in the rounding, so floats may stand in for them.
  const bool wants_integers = precision == Precision::int16 ||
                              (precision == Precision::int8 && integer_kernels().pairs_beat_floats);
  if (wants_integers && layer_->suits_integers()) projection_ = Projection::sixteen_bits;
}

Features Features::for_moments() const {
  Features coarse = *this;
  // With fewer inputs it would add noise and save under a tenth of the time.
  if (precision_ == Precision::int8 && layer_ && layer_->suits_integers() &&
      16 * inputs() >= layer_->units()) {
    coarse.projection_ = Projection::eight_bits;
  }
  return coarse;
}

Index Features::bounded_columns() const {
  return layer_ && layer_->activation != Activation::relu ? layer_->units() : 0;
}

Grid Features::bounded_grid() const {
  // Saved int16 moments have sigmoids on the upper half of the levels.
  const bool halved =
      precision_ == Precision::int8 && layer_ && layer_->activation == Activation::sigmoid;
  return halved ? Grid{0.5, 2 * largest_level(precision_)} : Grid{0, largest_level(precision_)};
}

Index Features::rows_at_once(const Rows& x) const {
  // BLAS repacks R on every call.
  const bool by_blas =
      layer_ && projection_ == Projection::floats && !layer_->is_hadamard() && inputs() > kThin;
  if (by_blas || x.layout() == Rows::Layout::by_column) return kBlockRows;
  // Skipping zeros reads all of R for little arithmetic. One row stands for the rest.
  const bool skips = is_single() && layer_->skipping().suits() && x.rows() > kRowsInCache &&
                     (x.slice(0, 1).read().array() != 0).count() <= most_nonzeros();
  return skips ? kBlockRows / 2 : kRowsInCache;
}

Index Features::most_nonzeros() const {
  const bool only_rare =
      projection_ == Projection::eight_bits ||
      (projection_ == Projection::sixteen_bits && layer_->weights.size() > kMostCachedWeights);
  return inputs() / (only_rare ? kInputsPerRareNonzero : kInputsPerNonzero);
}

template <class T>
void Features::project(const RowMatrixOf<T>& inputs, RowBlock<T> out) const {
  if constexpr (std::is_same_v<T, float>) {
    if (projection_ != Projection::floats) {
      const Bits bits = projection_ == Projection::eight_bits ? Bits::eight : Bits::sixteen;
      return layer_->integers(bits).project(inputs, out);
    }
  }
  const RowMatrixOf<T>& matrix = layer_->matrix_in<T>();
  if (layer_->is_hadamard()) return project_hadamard<T>(matrix, inputs, out);
  thin_product<T>(out, inputs, matrix, false);
}

RowMatrix Features::project_sparse(const Rows& x) const {
  // Always in double: centring cancels here, after the product instead of before it.
  RowMatrix out = layer_->zero_row().replicate(x.rows(), 1);
  x.for_each_entry([&](Index i, Index j, double value) {
    const double scaled = value * layer_->scale[j];
    const double* weights = &layer_->weights(j, 0);
    vector_kernels().add_vectors(&weights, &scaled, 1, out.cols(), &out(i, 0));
  });
  return out;
}

template <class T>
void Features::scale_and_project(const Rows& x, RowBlock<T> units, RowBlock<T> links) const {
  const ZeroSkippingProjection& skipping = layer_->skipping();
  const bool skips = std::is_same_v<T, float> && skipping.suits();
  RowMatrixOf<T> scaled(x.rows(), inputs());
  x.read<T>(scaled, skips ? skipping.origin() : layer_->offset, layer_->scale);
  std::vector<Index> remaining;
  if constexpr (std::is_same_v<T, float>) {
    if (skips) {
      remaining = skipping.project(scaled, most_nonzeros(), units);
      scaled.rowwise() += skipping.shift();
    }
  }
  if (links.cols() > 0) links = scaled;
  if (!skips || std::ssize(remaining) == x.rows()) return project<T>(scaled, units);
  if (remaining.empty()) return;
  RowMatrixOf<T> dense(remaining.size(), inputs());
  RowMatrixOf<T> projected(dense.rows(), units.cols());
  for (Index k = 0; k < dense.rows(); ++k) dense.row(k) = scaled.row(remaining[k]);
  project<T>(dense, projected);
  for (Index k = 0; k < dense.rows(); ++k) units.row(remaining[k]) = projected.row(k);
}

template <class T>
void Features::compute_layer(const Rows& x, RowBlock<T> out) const {
  const PackedLayer& layer = *layer_;
  const bool sparse = x.density() < kSparseDensity && !layer.is_hadamard() && !layer.direct_link;
  const Index step = sparse ? kBlockRows : rows_per_read(inputs(), rows_at_once(x));
  for (Index first = 0; first < x.rows(); first += step) {
    const Rows part = x.slice(first, step);
    RowBlock<T> units = out.block(first, 0, part.rows(), layer.units());
    if (sparse) {
      units = project_sparse(part).cast<T>();
    } else {
      scale_and_project<T>(part, units,
                           out.middleRows(first, part.rows()).rightCols(width_ - layer.units()));
    }
    require(float_kernels<T>().activate(layer.activation, View<T>(units).strided(),
                                        layer.bias_in<T>().data()),
            "X is too large: the hidden layer overflowed. Check its values, scale it, or use "
            "precision='float64'.");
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

template <class T>
void Features::round_to_levels(RowBlock<T> block) const {
  for (Index i = 0; is_integer(precision_) && i < block.rows(); ++i) {
    float_kernels<T>().round(&block(i, 0), bounded_columns(), bounded_grid(), &block(i, 0));
  }
}

double Features::rounding_noise(const Rows& x) const {
  if (!is_integer(precision_) || !layer_) return 0;
  const double step = 1 / bounded_grid().per_unit;
  const double uniform =
      step * step / 12 * static_cast<double>(bounded_columns()) / static_cast<double>(width_);
  // A 16-bit projection adds about as much again to the error of 12 bits, and nothing to that of 8.
  if (precision_ == Precision::int16) return 2 * uniform;
  if (projection_ != Projection::eight_bits || x.rows() == 0) return uniform;
  // The error of an 8-bit projection depends on how uneven the rows are, so it is measured.
  std::vector<Index> chosen(std::min(x.rows(), kThin));
  for (Index k = 0; k < std::ssize(chosen); ++k) chosen[k] = k * x.rows() / std::ssize(chosen);
  RowMatrix coarse(chosen.size(), width_), exact(chosen.size(), width_);
  compute<double>(x.select(chosen), coarse);
  Features(layer_, Precision::float64).compute<double>(x.select(chosen), exact);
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
