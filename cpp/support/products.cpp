#include "support/products.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "support/blas.hpp"
#include "support/buffer.hpp"

namespace randnet {
namespace {

// Multiply-adds below which waking a thread costs more than it saves, and above which one BLAS
// call would keep an interrupt waiting.
constexpr double kLeastShare = 1e6;
constexpr double kLargestShare = 2e9;
// Entries from which a matrix no longer stays in cache.
constexpr Index kLargeOperand = Index{1} << 17;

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

// Reading `a` is the cost here, so it is read once, in the order in which it lies.
Matrix multiply_by_few(const Context& context, View<const double> a, View<const double> b) {
  if (is_transposed(a)) {
    constexpr Index kRows = 8;
    const RowMatrix sides = padded_rows(b);
    RowMatrix product(a.rows, sides.cols());
    context.parallel_for(ceil_div(a.rows, kRows), [&](Index index, int) {
      const Index top = index * kRows, rows = std::min(kRows, a.rows - top);
      thin_product<double>(product.middleRows(top, rows), a.row_range(top, rows), sides, false);
    });
    return product.leftCols(b.cols);
  }
  constexpr Index kRows = 1008, kTerms = 12;
  Matrix product(a.rows, b.cols);
  context.parallel_for(ceil_div(a.rows, kRows), [&](Index index, int) {
    const Index top = index * kRows, rows = std::min(kRows, a.rows - top);
    for (Index first = 0; first < a.cols; first += kTerms) {
      const Index terms = std::min(kTerms, a.cols - first);
      thin_product<double>(View<double>(product).row_range(top, rows).transposed(),
                           b.row_range(first, terms).transposed(),
                           a.row_range(top, rows).col_range(first, terms).transposed(), first > 0);
    }
  });
  return product;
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

RowMatrix padded_rows(View<const double> a) {
  using Steps = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
  RowMatrix padded = RowMatrix::Zero(a.rows, 4 * ceil_div(a.cols, 4));
  padded.leftCols(a.cols) = RowMatrix::Map(a.data, a.rows, a.cols, Steps(a.row_step, a.col_step));
  return padded;
}

Matrix multiply(const Context& context, View<const double> a, View<const double> b) {
  if (a.cols == 0) return Matrix::Zero(a.rows, b.cols);
  if (b.cols <= kThin && a.rows * a.cols >= kLargeOperand) return multiply_by_few(context, a, b);
  auto product = large_matrix<Matrix>(a.rows, b.cols);
  gemm<double>(context, product, a, b);
  return product;
}

template <class T>
void thin_product(View<T> out, View<const T> a, View<const T> b, bool add,
                  std::span<const T> upcoming) {
  if (std::min({out.rows, out.cols, a.cols}) > kThin || b.col_step != 1)
    return gemm<T>(out, a, b, 1, add ? 1 : 0);
  unpacked_product<T>(out, a, b, add, upcoming);
}

template <class T>
void unpacked_product(View<T> out, View<const T> a, View<const T> b, bool add,
                      std::span<const T> upcoming) {
  // Short sums keep their rows of b in cache, and lose fewer digits.
  for (Index first = 0; first < a.cols; first += kMostThinTerms) {
    const View<const T> terms = b.row_range(first, std::min(kMostThinTerms, a.cols - first));
    float_kernels<T>().thin_product({out.strided(), a.data + first * a.col_step, a.row_step,
                                     a.col_step, terms.strided(), add || first > 0, upcoming.data(),
                                     first == 0 ? std::ssize(upcoming) : 0});
  }
}

template <class T>
void tile_product(View<T> out, View<const T> a, View<const T> b, bool add,
                  std::span<const T> upcoming) {
  if (out.cols > kMostColumnsApart) return thin_product<T>(out, a, b, add, upcoming);
  const View<const T> stored = is_transposed(a) ? a.transposed() : a;
  const T one = 1, keep = add ? 1 : 0;
  for (Index j = 0; j < out.cols; ++j) {
    blas<T>().gemv(is_transposed(a) ? "T" : "N", BlasInt(stored.rows), BlasInt(stored.cols), &one,
                   a.data, leading(a), b.data + j * b.col_step, BlasInt(b.row_step), &keep,
                   out.data + j * out.col_step, BlasInt(out.row_step));
  }
}

template <class T>
void for_gram_blocks(const Context& context, View<const T> a,
                     const std::function<void(Index, Index, const MatrixOf<T>&)>& take) {
  if (a.rows == 0 || a.cols == 0) return;
  // Large tiles spend least on BLAS's packing; there must still be a few for every thread.
  // A BLAS that keeps its threads shares out each tile itself, so it gets larger ones in turn.
  const bool in_turn = blas_traits.keeps_threads;
  const int threads = in_turn ? 1 : context.threads();
  const auto for_threads = static_cast<Index>(std::ceil(std::sqrt(8.0 * (threads - 1))));
  const Index wanted =
      std::max(ceil_div(a.cols, in_turn ? 2048 : 768), std::min(for_threads, a.cols / 64));
  const Index side = 16 * ceil_div(a.cols, 16 * wanted);
  const Index sides = ceil_div(a.cols, side);
  const Index tiles = sides * (sides + 1) / 2;
  std::vector<MatrixOf<T>> scratch(threads);
  const auto multiply_tile = [&](Index tile, int worker) {
    // Whole tiles first, and the half-size diagonal ones last, which evens out the finish.
    const Index whole = tiles - sides;
    const Index i = tile < whole ? lower_tile(tile).first + 1 : tile - whole;
    const Index j = tile < whole ? lower_tile(tile).second : i;
    const auto left = a.col_range(i * side, std::min(side, a.cols - i * side));
    const auto right = a.col_range(j * side, std::min(side, a.cols - j * side));
    MatrixOf<T>& block = scratch[worker].setZero(left.cols, right.cols);
    i == j ? syrk<T>(block, left, 1, 1) : gemm<T>(block, left.transposed(), right, 1, 1);
    take(i * side, j * side, block);
  };
  in_turn ? context.serial_for(tiles, multiply_tile) : context.parallel_for(tiles, multiply_tile);
}

Matrix gram(const Context& context, View<const double> a) {
  Matrix sum = Matrix::Zero(a.cols, a.cols);
  for_gram_blocks<double>(context, a, [&](Index top, Index left, const Matrix& block) {
    sum.block(top, left, block.rows(), block.cols()) = block;
    if (top == left) return copy_lower_to_upper(sum.block(top, top, block.rows(), block.rows()));
    sum.block(left, top, block.cols(), block.rows()) = block.transpose();
  });
  return sum;
}

void copy_lower_to_upper(Eigen::Ref<Matrix> square) {
  for (Index j = 1; j < square.cols(); ++j) square.col(j).head(j) = square.row(j).head(j);
}

template void gemm(View<float>, View<const float>, View<const float>, float, float);
template void gemm(View<double>, View<const double>, View<const double>, double, double);
template void gemm(const Context&, View<float>, View<const float>, View<const float>, float, float);
template void gemm(const Context&, View<double>, View<const double>, View<const double>, double,
                   double);
template void unpacked_product(View<float>, View<const float>, View<const float>, bool,
                               std::span<const float>);
template void unpacked_product(View<double>, View<const double>, View<const double>, bool,
                               std::span<const double>);
template void thin_product(View<float>, View<const float>, View<const float>, bool,
                           std::span<const float>);
template void thin_product(View<double>, View<const double>, View<const double>, bool,
                           std::span<const double>);
template void tile_product(View<float>, View<const float>, View<const float>, bool,
                           std::span<const float>);
template void tile_product(View<double>, View<const double>, View<const double>, bool,
                           std::span<const double>);
template void for_gram_blocks(const Context&, View<const float>,
                              const std::function<void(Index, Index, const MatrixOf<float>&)>&);
template void for_gram_blocks(const Context&, View<const double>,
                              const std::function<void(Index, Index, const Matrix&)>&);

}  // namespace randnet
