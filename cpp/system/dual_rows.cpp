#include "system/dual_rows.hpp"

#include <algorithm>
#include <vector>

#include "data/column_statistics.hpp"

namespace randnet {
namespace {

constexpr Index kRunColumns = 2048;
// A part of this size stays in cache between its rounding and its product.
constexpr Index kPartRows = 96;
constexpr Index kPartColumns = 512;

}  // namespace

DualRows::DualRows(const Context& context, const Moments& moments, bool centred,
                   Precision precision)
    : features_(moments.rows->features),
      shift_(centred ? RowVector() : moments.feature_mean),
      roots_(moments.rows->weights.cwiseSqrt()),
      precision_(precision),
      column_squares_(randnet::column_squares(features_, moments.rows->weights)) {
  if (!centred) column_squares_ += moments.weight * shift_.cwiseAbs2().transpose();
  const double largest = column_squares_.maxCoeff();
  const bool fits_floats =
      largest > 1e-20 * moments.weight && largest < 1e20 * moments.rows->weights.minCoeff();
  if (!fits_floats) precision_ = Precision::float64;
  form_gram(context);
}

View<const double> DualRows::read(Index top, Index rows, Index left, Index cols,
                                  RowMatrix& scratch) const {
  View<const double> part = features_.block(top, left, rows, cols);
  if (shift_.size() > 0) {
    scratch = features_.block(top, left, rows, cols).rowwise() + shift_.segment(left, cols);
    part = scratch;
  }
  if (!is_integer(precision_)) return part;
  scratch.resize(rows, cols);
  for (Index i = 0; i < rows; ++i) {
    float_kernels<double>().round(part.data + i * part.row_step, cols,
                                  {0, per_unit_(top + i, left / kRunColumns)}, &scratch(i, 0));
  }
  return scratch;
}

RowMatrixOf<float> DualRows::read_floats(Index top, Index rows, Index left, Index cols) const {
  const auto part = features_.block(top, left, rows, cols);
  if (shift_.size() == 0) return part.cast<float>();
  return (part.rowwise() + shift_.segment(left, cols)).cast<float>();
}

Matrix DualRows::centre_again(const Matrix& columns) const {
  if (shift_.size() > 0 || !is_integer(precision_)) return columns;
  const Vector unit = roots_.normalized();
  return columns - unit.lazyProduct(RowVector(unit.transpose().lazyProduct(columns)));
}

void DualRows::add_rounded_run(const Context& context, Index left, Index cols) {
  const Bits bits = bits_of(precision_);
  PackedVectors levels(features_.rows(), cols, bits);
  auto per_unit = per_unit_.col(left / kRunColumns);
  context.parallel_for(ceil_div(features_.rows(), kPanelVectors), [&](Index panel, int) {
    const Index top = panel * kPanelVectors;
    const auto values =
        read_floats(top, std::min(kPanelVectors, features_.rows() - top), left, cols);
    for (Index i = 0; i < values.rows(); ++i) {
      per_unit[top + i] = 1 / finest_step(bits, &values(i, 0), cols);
    }
    levels.pack_rows(values, &per_unit[top], top);
  });
  const Vector steps = per_unit.cast<double>().cwiseInverse();
  gram_.for_each_tile(
      context, [&](Index i, Index j) { gram_.add_products(i, j, levels, steps.data(), 0, cols); });
  rounding_ += static_cast<double>(cols) * steps.cwiseProduct(roots_).cwiseAbs2().mean() / 12;
}

void DualRows::form_gram(const Context& context) {
  const Index rows = features_.rows();
  gram_ = Symmetric::zero(context, rows);
  per_unit_.resize(rows, ceil_div(features_.cols(), kRunColumns));
  RowMatrix scratch;
  for (Index left = 0; left < features_.cols(); left += kRunColumns) {
    const Index cols = std::min(kRunColumns, features_.cols() - left);
    if (is_integer(precision_)) {
      add_rounded_run(context, left, cols);
    } else if (precision_ == Precision::float32) {
      gram_.add_gram<float>(context, read_floats(0, rows, left, cols).transpose());
    } else {
      gram_.add_gram<double>(context, read(0, rows, left, cols, scratch).transposed());
    }
  }
  gram_.mirror();
  weigh_gram(context);
  residue_ = precision_ == Precision::float32 ? 1e-6 * gram_.diagonal().mean() : 0;
}

// Applies the row weights to K, and centres it again after rounding. With u the unit vector along
// the weights' square roots, that takes K to (I - u u') K (I - u u').
void DualRows::weigh_gram(const Context& context) {
  const Vector unit = roots_.normalized();
  Vector pull = Vector::Zero(roots_.size());
  if (shift_.size() == 0 && precision_ != Precision::float64) {
    pull = roots_.cwiseProduct(gram_.times(context, roots_.cwiseProduct(unit)));
    pull -= unit.dot(pull) / 2 * unit;
  }
  gram_.for_each_tile(context, [&](Index i, Index j) {
    auto tile = gram_.tile(i, j);
    for (Index k = 0, col = j * kTileSide; k < tile.cols(); ++k, ++col) {
      tile.col(k) = tile.col(k).cwiseProduct(gram_.part(roots_, i) * roots_[col]) -
                    (gram_.part(unit, i) * pull[col] + gram_.part(pull, i) * unit[col]);
    }
  });
}

bool DualRows::refine(const Context& context) {
  if (precision_ != Precision::float32) return false;
  precision_ = Precision::float64;
  gram_ = {};
  form_gram(context);
  return true;
}

Matrix DualRows::times(const Context& context, const Matrix& weights) const {
  const RowMatrix sides = weights;
  RowMatrix product(features_.rows(), weights.cols());
  std::vector<RowMatrix> scratch(context.threads());
  context.parallel_for(ceil_div(features_.rows(), kPartRows), [&](Index index, int worker) {
    const Index top = index * kPartRows;
    const Index rows = std::min(kPartRows, features_.rows() - top);
    for (Index left = 0; left < features_.cols(); left += kPartColumns) {
      const Index cols = std::min(kPartColumns, features_.cols() - left);
      thin_product<double>(product.middleRows(top, rows),
                           read(top, rows, left, cols, scratch[worker]),
                           sides.middleRows(left, cols), left > 0);
    }
  });
  return centre_again(roots_.asDiagonal() * product);
}

Matrix DualRows::transposed_times(const Context& context, const Matrix& duals) const {
  const Matrix weighted = roots_.asDiagonal() * centre_again(duals);
  Matrix product(features_.cols(), duals.cols());
  std::vector<RowMatrix> scratch(context.threads());
  context.parallel_for(ceil_div(features_.cols(), kPartColumns), [&](Index index, int worker) {
    const Index left = index * kPartColumns;
    const Index cols = std::min(kPartColumns, features_.cols() - left);
    for (Index top = 0; top < features_.rows(); top += kPartRows) {
      const Index rows = std::min(kPartRows, features_.rows() - top);
      thin_product<double>(View<double>(product).row_range(left, cols).transposed(),
                           View<const double>(weighted).row_range(top, rows).transposed(),
                           read(top, rows, left, cols, scratch[worker]), top > 0);
    }
  });
  return product;
}

Matrix DualRows::dense() const {
  Matrix all(features_.rows(), features_.cols());
  RowMatrix scratch;
  for (Index left = 0; left < all.cols(); left += kPartColumns) {
    const auto part = read(0, all.rows(), left, std::min(kPartColumns, all.cols() - left), scratch);
    const auto values =
        RowMatrix::Map(part.data, part.rows, part.cols, Eigen::OuterStride<>(part.row_step));
    all.middleCols(left, part.cols) = centre_again(roots_.asDiagonal() * values);
  }
  return all;
}

}  // namespace randnet
