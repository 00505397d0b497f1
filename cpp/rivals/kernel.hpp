// Kernels on hidden activations, <h, h'> or exp(-gamma |h - h'|^2), a block at a time by BLAS.
#pragma once

#include <optional>
#include <vector>

#include "features/features.hpp"

namespace randnet {

template <class T>
class Kernel {
 public:
  // Without `gamma` the kernel is linear.
  Kernel(RowMatrixOf<T> points, std::optional<double> gamma);

  [[nodiscard]] const RowMatrixOf<T>& points() const { return points_; }
  [[nodiscard]] Index size() const { return points_.rows(); }

  // About how far rounding may move an entry of the kernel matrix.
  [[nodiscard]] double rounding() const;

  // Moves other activations to the origin that points() have.
  void shift(RowBlock<T> rows) const;

  // out(i, j) = kernel(rows[i], points()[first + j]) for shifted rows, on the calling thread.
  void evaluate(Eigen::Ref<const RowMatrixOf<T>> rows, Index first, RowBlock<T> out) const;

 private:
  RowMatrixOf<T> points_;
  std::optional<double> gamma_;
  RowVectorOf<T> origin_, squares_;
};

inline constexpr Index kFewestCachedRows = 16;

// Rows of the kernel matrix within a memory limit. If all fit, they are computed at once, for half
// the work by symmetry. Otherwise the least recently used make way.
template <class T>
class KernelCache {
 public:
  KernelCache(const Context& context, const Kernel<T>& kernel, double bytes);

  [[nodiscard]] Index capacity() const { return rows_.rows(); }
  // If so, threads may share the cache.
  [[nodiscard]] bool is_complete() const { return capacity() == kernel_.size(); }

  // Makes row(i) valid for up to capacity() distinct rows, until the next call.
  void fetch(const Context& context, const std::vector<Index>& wanted);
  [[nodiscard]] auto row(Index i) const { return rows_.row(slot_of_[i]); }

 private:
  void fill(const Context& context);

  const Kernel<T>& kernel_;
  RowMatrixOf<T> rows_;
  std::vector<Index> slot_of_;           // for each row; -1 if it is absent
  std::vector<Index> owner_, last_use_;  // for each slot
  Index clock_ = 0;
};

}  // namespace randnet
