// Matrix products: single-threaded BLAS calls on tiles that OpenMP shares out.
#pragma once

#include <utility>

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
};

// out = scale a b + keep out, on the calling thread.
template <class T>
void gemm(View<T> out, View<const T> a, View<const T> b, T scale = 1, T keep = 0);

// The same on all threads.
template <class T>
void gemm(const Context& context, View<T> out, View<const T> a, View<const T> b, T scale = 1,
          T keep = 0);

Matrix multiply(const Context& context, View<const double> a, View<const double> b);

// Adds scale a'a to the lower triangle of `sum`. Float products are summed in double.
template <class T>
void add_gram(const Context& context, Matrix& sum, View<const T> a, T scale = 1);

// a'a, both triangles.
Matrix gram(const Context& context, View<const double> a);

// Copies the lower triangle onto the upper.
void mirror(const Context& context, Matrix& lower);

// The index-th tile (row, column) of a lower triangle, counted row by row.
std::pair<Index, Index> lower_tile(Index index);

}  // namespace randnet
