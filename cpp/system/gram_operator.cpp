#include "system/gram_operator.hpp"

#include "data/column_statistics.hpp"
#include "support/products.hpp"

namespace randnet {

Matrix DowndatedGram::times(const Context& context, const Matrix& columns) const {
  return whole_.times(context, columns) -
         multiply(context, rows_.transpose(), multiply(context, rows_, columns));
}

Vector DowndatedGram::diagonal() const {
  return whole_.diagonal() - column_squares(rows_, Vector::Ones(rows_.rows())).transpose();
}

Matrix DowndatedGram::square(const Context& context) const {
  Matrix square = whole_.square();
  gemm<double>(context, square, rows_.transpose(), rows_, -1, 1);
  return square;
}

}  // namespace randnet
