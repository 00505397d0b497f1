// Matrix products: single-threaded BLAS calls on tiles that OpenMP shares out.
#pragma once

#include <span>

#include "kernels/dispatch.hpp"
#include "support/context.hpp"

namespace randnet {

// Any Eigen matrix, block or transpose that lies in memory with a unit step one way.
template <class T>
struct View {
  T* data;
  Index rows, cols, row_step, col_step;

  template <class Dense>
    requires requires(Dense dense) { dense.rowStride(); }
  View(Dense&& dense)
      : View(dense.data(), dense.rows(), dense.cols(), dense.rowStride(), dense.colStride()) {}
  View(T* data, Index rows, Index cols, Index row_step, Index col_step)
      : data(data), rows(rows), cols(cols), row_step(row_step), col_step(col_step) {}

  [[nodiscard]] View transposed() const { return {data, cols, rows, col_step, row_step}; }
  [[nodiscard]] View row_range(Index first, Index count) const {
    return {data + first * row_step, count, cols, row_step, col_step};
  }
  [[nodiscard]] View col_range(Index first, Index count) const {
    return {data + first * col_step, rows, count, row_step, col_step};
  }
  // Of a row-major view, for the kernels.
  [[nodiscard]] Strided<T> strided() const { return {data, rows, cols, row_step}; }
};

// out = scale a b + keep out, on the calling thread.
template <class T>
void gemm(View<T> out, View<const T> a, View<const T> b, T scale = 1, T keep = 0);

// The same on all threads.
template <class T>
void gemm(const Context& context, View<T> out, View<const T> a, View<const T> b, T scale = 1,
          T keep = 0);

Matrix multiply(const Context& context, View<const double> a, View<const double> b);

// Up to this many rows, columns or terms, packing the other sizes costs BLAS more than it gains.
inline constexpr Index kThin = 32;

// out = a b, or out += a b, for a row-major `out`, on the calling thread. It is gemm unless the
// product is thin and `b` is row-major too. `upcoming` is memory that the caller reads next.
template <class T>
void thin_product(View<T> out, View<const T> a, View<const T> b, bool add,
                  std::span<const T> upcoming = {});

// The same, never by BLAS, and for a row-major `b`. A row's result has the same bits in any block.
template <class T>
void unpacked_product(View<T> out, View<const T> a, View<const T> b, bool add,
                      std::span<const T> upcoming = {});

// out = a b for row-major matrices, from the differences between consecutive rows of `a`. It pays
// where those are sparse.
template <class T>
void running_product(RowBlock<T> out, const RowMatrixOf<T>& a, const RowMatrixOf<T>& b) {
  const Index changes =
      (a.topRows(a.rows() - 1).array() != a.bottomRows(a.rows() - 1).array()).count();
  if (16 * changes > a.size()) return unpacked_product<T>(out, a, b, false);
  unpacked_product<T>(out.topRows(1), a.topRows(1), b, false);
  for (Index i = 1; i < a.rows(); ++i) {
    out.row(i) = out.row(i - 1);
    for (Index j = 0; j < a.cols(); ++j) {
      if (a(i, j) != a(i - 1, j)) out.row(i) += (a(i, j) - a(i - 1, j)) * b.row(j);
    }
  }
}

// The same as unpacked_product for a matrix `a` that is in cache, where a row's bits may depend on
// the block. Up to kMostColumnsApart columns would leave most of a register idle, so they are taken
// one by one.
inline constexpr Index kMostColumnsApart = 3;
template <class T>
void tile_product(View<T> out, View<const T> a, View<const T> b, bool add,
                  std::span<const T> upcoming = {});
// A row-major copy with zeros after its columns, which saves thin products from padding it again.
RowMatrix padded_rows(View<const double> a);

// Calls take(top, left, block) on all threads, with blocks that cover the lower triangle of a'a.
template <class T>
void for_gram_blocks(const Context& context, View<const T> a,
                     const std::function<void(Index, Index, const MatrixOf<T>&)>& take);

// a'a, both triangles.
Matrix gram(const Context& context, View<const double> a);

void copy_lower_to_upper(Eigen::Ref<Matrix> square);

}  // namespace randnet
