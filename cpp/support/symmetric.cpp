#include "support/symmetric.hpp"

namespace randnet {
namespace {

// Calls visit(piece of the matrix, its place among the columns of the lower triangle).
template <class Tiled, class Visit>
void for_each_piece(Tiled& matrix, const Visit& visit) {
  Index place = 0;
  for (Index col = 0; col < matrix.size(); ++col) {
    const Index j = col / kTileSide;
    for (Index i = j; i < matrix.tiles(); ++i) {
      const Index length = matrix.side(i) - (i == j ? col % kTileSide : 0);
      visit(matrix.tile(i, j).col(col % kTileSide).tail(length), place);
      place += length;
    }
  }
}

}  // namespace

Symmetric Symmetric::zero(const Context& context, Index size) {
  Symmetric result(size);
  context.parallel_for(result.tiles(), [&](Index index, int) {
    const Index i = result.tiles() - 1 - index;
    result.tile(i, 0, i + 1).setZero();
  });
  return result;
}

Symmetric Symmetric::of(const Matrix& square) {
  Symmetric result(square.rows());
  for (Index i = 0; i < result.tiles(); ++i) {
    auto row = result.tile(i, 0, i + 1);
    row = result.part(square, i).leftCols(row.cols());
  }
  result.mirror();
  return result;
}

Matrix Symmetric::square() const {
  Matrix result(size(), size());
  for (Index i = 0; i < tiles(); ++i) {
    for (Index j = 0; j <= i; ++j) {
      result.block(i * kTileSide, j * kTileSide, side(i), side(j)) = tile(i, j);
      result.block(j * kTileSide, i * kTileSide, side(j), side(i)) = tile(i, j).transpose();
    }
  }
  return result;
}

Symmetric Symmetric::from_columns(const Eigen::Ref<const Vector>& columns, Index size) {
  require(columns.size() == size * (size + 1) / 2, "The Gram matrix has the wrong size.");
  Symmetric result(size);
  for_each_piece(result,
                 [&](auto piece, Index place) { piece = columns.segment(place, piece.size()); });
  result.mirror();
  return result;
}

Vector Symmetric::columns() const {
  Vector result(size() * (size() + 1) / 2);
  for_each_piece(
      *this, [&](const auto& piece, Index place) { result.segment(place, piece.size()) = piece; });
  return result;
}

Vector Symmetric::diagonal() const {
  Vector result(size());
  for (Index i = 0; i < tiles(); ++i) part(result, i) = tile(i, i).diagonal();
  return result;
}

void Symmetric::set_diagonal(const Vector& values) {
  for (Index i = 0; i < tiles(); ++i) tile(i, i).diagonal() = part(values, i);
}

Symmetric Symmetric::principal(Index first, Index count) const {
  Symmetric result(count);
  for (Index col = 0; col < count; ++col) {
    for (Index row = col; row < count; ++row) {
      const Index i = first + row, j = first + col;
      result.tile(row / kTileSide, col / kTileSide)(row % kTileSide, col % kTileSide) =
          tile(i / kTileSide, j / kTileSide)(i % kTileSide, j % kTileSide);
    }
  }
  result.mirror();
  return result;
}

bool Symmetric::is_finite() const {
  bool finite = true;
  for (Index i = 0; i < tiles(); ++i) finite = finite && tile(i, 0, i + 1).allFinite();
  return finite;
}

// Reading the matrix is the cost here, so each tile serves for its mirror image while it is in
// cache. Those shares are kept apart and added in order, whatever the number of threads.
Matrix Symmetric::times_few(const Context& context, const Matrix& right_sides) const {
  const RowMatrix sides =
      right_sides.cols() > kMostColumnsApart ? padded_rows(right_sides) : RowMatrix(right_sides);
  Matrix product = Matrix::Zero(size(), right_sides.cols());
  Buffer<double> shares(tiles() * (tiles() - 1) / 2 * kTileSide * sides.cols());
  const auto mirrored = [&](Index i, Index j) {
    return RowMatrix::Map(&shares[(i * (i - 1) / 2 + j) * kTileSide * sides.cols()], kTileSide,
                          sides.cols());
  };
  context.parallel_for(tiles(), [&](Index index, int) {
    const Index i = tiles() - 1 - index;
    for (Index j = 0; j <= i; ++j) {
      const View<const double> turned = View<const double>(tile(i, j)).transposed();
      const auto next = memory_of(i, j + 1);
      if (j < i) {
        tile_product<double>(mirrored(i, j), turned, part(sides, i), false,
                             next.first(next.size() / 2));
      }
      thin_product<double>(View<double>(part(product, i)).transposed(),
                           View<const double>(part(right_sides, j)).transposed(), turned, true,
                           next.subspan(next.size() / 2));
    }
  });
  context.parallel_for(tiles() - 1, [&](Index j, int) {
    RowMatrix sum = mirrored(j + 1, j);
    for (Index i = j + 2; i < tiles(); ++i) sum += mirrored(i, j);
    part(product, j) += sum.leftCols(product.cols());
  });
  return product;
}

Matrix Symmetric::times(const Context& context, const Matrix& right_sides) const {
  if (right_sides.cols() <= kThin) return times_few(context, right_sides);
  if (right_sides.cols() >= size()) return multiply(context, square(), right_sides);
  auto product = large_matrix<Matrix>(size(), right_sides.cols());
  context.parallel_for(tiles(), [&](Index i, int) {
    const auto row = tile(i, 0, i + 1);
    gemm<double>(part(product, i), row, right_sides.topRows(row.cols()));
    for (Index k = i + 1; k < tiles(); ++k) {
      gemm<double>(part(product, i), tile(k, i).transpose(), part(right_sides, k), 1, 1);
    }
  });
  return product;
}

template <class T>
void Symmetric::add_gram(const Context& context, View<const T> a) {
  for_gram_blocks<T>(context, a, [&](Index top, Index left, const MatrixOf<T>& block) {
    for (Index first = top, count = 0; first < top + block.rows(); first += count) {
      const Index i = first / kTileSide;
      count = std::min((i + 1) * kTileSide, top + block.rows()) - first;
      auto row = tile(i, 0, i + 1);
      const Index cols = std::min(block.cols(), row.cols() - left);
      row.block(first % kTileSide, left, count, cols) +=
          block.block(first - top, 0, count, cols).template cast<double>();
    }
  });
}

void Symmetric::add_products(Index i, Index j, const PackedVectors& vectors, const double* scales,
                             Index first_entry, Index entries) {
  using Output = PackedVectors::Output;
  PackedVectors::multiply<double>(View<double>(tile(i, j)).transposed(),
                                  {vectors, j * kTileSide, scales},
                                  {vectors, i * kTileSide, scales}, first_entry, entries,
                                  i == j ? Output::add_upper : Output::add);
}

void Symmetric::mirror() {
  for (Index i = 0; i < tiles(); ++i) copy_lower_to_upper(tile(i, i));
}

template void Symmetric::add_gram(const Context&, View<const float>);
template void Symmetric::add_gram(const Context&, View<const double>);

}  // namespace randnet
