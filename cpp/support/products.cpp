#include "support/products.hpp"

#include <algorithm>
#include <cmath>
#include <type_traits>
#include <vector>

#include "support/blas.hpp"

namespace randnet {
namespace {

// Multiply-adds below which waking a thread costs more than it saves, and above which one BLAS
// call would keep an interrupt waiting.
constexpr double kLeastShare = 1e6;
constexpr double kLargestShare = 2e9;

template <class T>
bool is_transposed(const View<T>& view) {
  return view.row_step != 1;
}

template <class T>
BlasInt leading(const View<T>& view) {
  return BlasInt(is_transposed(view) ? std::max({view.row_step, view.cols, Index{1}})
                                     : std::max({view.col_step, view.rows, Index{1}}));
}

// The lower triangle of out = scale a'a + keep out; `out` is column-major.
template <class T>
void syrk(View<T> out, View<const T> a, T scale, T keep) {
  blas<T>().syrk("L", is_transposed(a) ? "N" : "T", BlasInt(a.cols), BlasInt(a.rows), &scale,
                 a.data, leading(a), &keep, out.data, leading(out));
}

}  // namespace

template <class T>
void gemm(View<T> out, View<const T> a, View<const T> b, T scale, T keep) {
  if (out.rows == 0 || out.cols == 0) return;
  if (is_transposed(out)) {
    const View<const T> first = b.transposed();
    b = a.transposed();
    a = first;
    out = out.transposed();
  }
  blas<T>().gemm(is_transposed(a) ? "T" : "N", is_transposed(b) ? "T" : "N", BlasInt(out.rows),
                 BlasInt(out.cols), BlasInt(a.cols), &scale, a.data, leading(a), b.data, leading(b),
                 &keep, out.data, leading(out));
}

template <class T>
void gemm(const Context& context, View<T> out, View<const T> a, View<const T> b, T scale, T keep) {
  const double work = static_cast<double>(out.rows * out.cols) * static_cast<double>(a.cols);
  const double threads = context.threads();
  const double shares = std::clamp(std::floor(work / kLeastShare), 1.0,
                                   threads * std::ceil(work / threads / kLargestShare + 1e-9));
  const Index length = std::max({out.rows, out.cols, Index{1}});
  const Index step = 16 * ceil_div(length, 16 * static_cast<Index>(shares));
  context.parallel_for(ceil_div(length, step), [&](Index share, int) {
    const Index first = share * step;
    const Index count = std::min(step, length - first);
    if (out.rows == length) {
      gemm(out.row_range(first, count), a.row_range(first, count), b, scale, keep);
    } else if (out.cols == length) {
      gemm(out.col_range(first, count), a, b.col_range(first, count), scale, keep);
    }
  });
}

Matrix multiply(const Context& context, View<const double> a, View<const double> b) {
  if (a.cols == 0) return Matrix::Zero(a.rows, b.cols);
  Matrix product(a.rows, b.cols);
  gemm<double>(context, product, a, b);
  return product;
}

std::pair<Index, Index> lower_tile(Index index) {
  const auto row = static_cast<Index>((std::sqrt(8.0 * static_cast<double>(index) + 1) - 1) / 2);
  return {row, index - row * (row + 1) / 2};
}

template <class T>
void add_gram(const Context& context, Matrix& sum, View<const T> a, T scale) {
  if (a.rows == 0 || a.cols == 0) return;
  // Large tiles spend least on BLAS's packing; there must still be a few for every thread.
  const auto for_threads = static_cast<Index>(std::ceil(std::sqrt(8.0 * (context.threads() - 1))));
  const Index wanted = std::max(ceil_div(a.cols, 768), std::min(for_threads, a.cols / 64));
  const Index side = 16 * ceil_div(a.cols, 16 * wanted);
  const Index sides = ceil_div(a.cols, side);
  const Index tiles = sides * (sides + 1) / 2;
  std::vector<MatrixOf<T>> scratch(context.threads());
  context.parallel_for(tiles, [&](Index tile, int worker) {
    // Whole tiles first, and the half-size diagonal ones last, which evens out the finish.
    const Index whole = tiles - sides;
    const Index i = tile < whole ? lower_tile(tile).first + 1 : tile - whole;
    const Index j = tile < whole ? lower_tile(tile).second : i;
    const auto left = a.col_range(i * side, std::min(side, a.cols - i * side));
    const auto right = a.col_range(j * side, std::min(side, a.cols - j * side));
    auto target = sum.block(i * side, j * side, left.cols, right.cols);
    const auto add_to = [&](View<T> out) {
      i == j ? syrk<T>(out, left, scale, 1) : gemm<T>(out, left.transposed(), right, scale, 1);
    };
    if constexpr (std::is_same_v<T, double>) {
      add_to(target);
    } else {
      add_to(scratch[worker].setZero(left.cols, right.cols));
      target += scratch[worker].template cast<double>();
    }
  });
}

Matrix gram(const Context& context, View<const double> a) {
  Matrix sum = Matrix::Zero(a.cols, a.cols);
  add_gram<double>(context, sum, a);
  mirror(context, sum);
  return sum;
}

void mirror(const Context& context, Matrix& lower) {
  constexpr Index kStrip = 32;
  const Index size = lower.rows();
  context.parallel_for(ceil_div(size, kStrip), [&](Index strip, int) {
    const Index first = strip * kStrip;
    for (Index j = first + 1; j < size; ++j) {
      for (Index i = first; i < std::min(first + kStrip, j); ++i) lower(i, j) = lower(j, i);
    }
  });
}

template void gemm(View<float>, View<const float>, View<const float>, float, float);
template void gemm(View<double>, View<const double>, View<const double>, double, double);
template void gemm(const Context&, View<float>, View<const float>, View<const float>, float, float);
template void gemm(const Context&, View<double>, View<const double>, View<const double>, double,
                   double);
template void add_gram(const Context&, Matrix&, View<const float>, float);
template void add_gram(const Context&, Matrix&, View<const double>, double);

}  // namespace randnet
