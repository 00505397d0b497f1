#include "rivals/kernel.hpp"

#include <algorithm>
#include <numeric>

#include "support/products.hpp"

namespace randnet {
namespace {

// Lower exponents would give subnormal floats, which are slow, for no gain in accuracy.
constexpr double kLeastExponent = -60;

// Large tiles spend least on BLAS's packing, and are needed only when the rows are long.
Index kernel_tile(Index width) { return width > 1024 ? 512 : 192; }

}  // namespace

template <class T>
Kernel<T>::Kernel(RowMatrixOf<T> points, std::optional<double> gamma)
    : points_(std::move(points)), gamma_(gamma) {
  // Distances come from |a|^2 + |b|^2 - 2 <a, b>, which cancels unless the origin is near.
  if (gamma_ && size() > 0) origin_ = points_.row(0);
  shift(points_);
  squares_ = points_.rowwise().squaredNorm();
  require(squares_.allFinite(), "X is too large: the kernel overflowed. Scale it.");
}

template <class T>
double Kernel<T>::rounding() const {
  const double longest = size() > 0 ? squares_.maxCoeff() : 0;
  const double epsilon = std::numeric_limits<T>::epsilon();
  return gamma_ ? std::min(epsilon * (1 + *gamma_ * longest), 1.0) : epsilon * longest;
}

template <class T>
void Kernel<T>::shift(RowBlock<T> rows) const {
  if (origin_.size() > 0) rows.rowwise() -= origin_;
}

template <class T>
void Kernel<T>::evaluate(Eigen::Ref<const RowMatrixOf<T>> rows, Index first,
                         RowBlock<T> out) const {
  gemm<T>(out, rows, points_.middleRows(first, out.cols()).transpose());
  if (!gamma_) return;
  const auto gamma = static_cast<T>(std::min<double>(*gamma_, std::numeric_limits<T>::max()));
  const auto squares = squares_.segment(first, out.cols()).array();
  for (Index i = 0; i < out.rows(); ++i) {
    auto values = out.row(i).array();
    const auto distances = (squares + rows.row(i).squaredNorm() - 2 * values).max(T{0});
    values = (-gamma * distances).max(static_cast<T>(kLeastExponent));
    float_kernels<T>().exp(&out(i, 0), out.cols());
  }
}

template <class T>
KernelCache<T>::KernelCache(const Context& context, const Kernel<T>& kernel, double bytes)
    : kernel_(kernel), slot_of_(kernel.size(), -1) {
  const auto size = static_cast<double>(kernel.size());
  const double affordable = std::max<double>(bytes / sizeof(T) / size, kFewestCachedRows);
  rows_.resize(static_cast<Index>(std::min(affordable, size)), kernel.size());
  owner_.assign(capacity(), -1);
  last_use_.assign(capacity(), 0);
  if (is_complete()) fill(context);
}

template <class T>
void KernelCache<T>::fill(const Context& context) {
  const Index size = kernel_.size();
  const Index side = kernel_tile(kernel_.points().cols());
  const Index sides = ceil_div(size, side);
  context.parallel_for(sides * (sides + 1) / 2, [&](Index index, int) {
    const Index top = side * lower_tile(index).first;
    const Index left = side * lower_tile(index).second;
    auto tile = rows_.block(top, left, std::min(side, size - top), std::min(side, size - left));
    kernel_.evaluate(kernel_.points().middleRows(top, tile.rows()), left, tile);
    if (top != left) rows_.block(left, top, tile.cols(), tile.rows()) = tile.transpose();
  });
  std::iota(slot_of_.begin(), slot_of_.end(), 0);
}

template <class T>
void KernelCache<T>::fetch(const Context& context, const std::vector<Index>& wanted) {
  if (is_complete()) return;
  ++clock_;
  std::vector<Index> missing;
  for (const Index i : wanted) {
    if (slot_of_[i] < 0) {
      missing.push_back(i);
    } else {
      last_use_[slot_of_[i]] = clock_;
    }
  }
  if (missing.empty()) return;

  std::vector<Index> slots(capacity());
  std::iota(slots.begin(), slots.end(), 0);
  std::stable_sort(slots.begin(), slots.end(),
                   [&](Index a, Index b) { return last_use_[a] < last_use_[b]; });
  const Index count = std::ssize(missing);
  RowMatrixOf<T> gathered(count, kernel_.points().cols());
  for (Index k = 0; k < count; ++k) {
    const Index slot = slots[k];
    if (owner_[slot] >= 0) slot_of_[owner_[slot]] = -1;
    owner_[slot] = missing[k];
    slot_of_[missing[k]] = slot;
    last_use_[slot] = clock_;
    gathered.row(k) = kernel_.points().row(missing[k]);
  }
  const Index side = kernel_tile(gathered.cols());
  context.parallel_for(ceil_div(kernel_.size(), side), [&](Index index, int) {
    const Index first = index * side;
    RowMatrixOf<T> tile(count, std::min(side, kernel_.size() - first));
    kernel_.evaluate(gathered, first, tile);
    for (Index k = 0; k < count; ++k) rows_.row(slots[k]).segment(first, tile.cols()) = tile.row(k);
  });
}

template class Kernel<float>;
template class Kernel<double>;
template class KernelCache<float>;
template class KernelCache<double>;

}  // namespace randnet
