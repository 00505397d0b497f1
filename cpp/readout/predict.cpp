#include "readout/predict.hpp"

#include <algorithm>

#include "support/decompositions.hpp"

namespace randnet {
namespace {

template <class T>
RowMatrixOf<T> multiply_block(const Features& features, const Rows& x, View<const T> left,
                              Buffer<T>& scratch) {
  RowMatrixOf<T> product = RowMatrixOf<T>::Zero(x.rows(), left.cols);
  if (features.map()->is_identity() && !x.is_dense()) {
    x.for_each_entry([&](Index i, Index j, double value) {
      product.row(i) +=
          static_cast<T>(value) * RowVectorOf<T>::Map(left.data + j * left.row_step, left.cols);
    });
    return product;
  }
  const Index step = std::min(x.rows(), left.cols > kThin ? kBlockRows : features.rows_at_once(x));
  scratch.resize(step * features.width());
  for (Index first = 0; first < x.rows(); first += step) {
    const Rows part = x.slice(first, step);
    auto hidden = RowMatrixOf<T>::Map(scratch.data(), part.rows(), features.width());
    features.compute<T>(part, hidden);
    thin_product<T>(product.middleRows(first, part.rows()), hidden, left, false);
  }
  return product;
}

template <class T>
void predict_blocks(const Context& context, const Features& features, const Rows& x,
                    const Readout& readout, RowBlock<double> scores) {
  // Scaled to 1 at most, so that targets of any size stay within the range of a float.
  const Vector peaks = readout.left.cwiseAbs().colwise().maxCoeff().cwiseMax(1e-300).transpose();
  const MatrixOf<T> columns = (readout.left * peaks.cwiseInverse().asDiagonal()).template cast<T>();
  const bool repays_rows = x.rows() > 4 || !x.is_dense();
  const RowMatrixOf<T> rows = repays_rows ? RowMatrixOf<T>(columns) : RowMatrixOf<T>();
  const View<const T> left = repays_rows ? View<const T>(rows) : View<const T>(columns);
  const Index step = rows_per_task(context, x.rows(), features.width());
  std::vector<Buffer<T>> scratch(context.threads());
  context.parallel_for(ceil_div(x.rows(), step), [&](Index index, int worker) {
    const Rows block = x.slice(index * step, step);
    const RowMatrixOf<T> narrow = multiply_block<T>(features, block, left, scratch[worker]);
    auto out = scores.middleRows(index * step, block.rows());
    const auto scaled = narrow.template cast<double>() * peaks.asDiagonal();
    if (readout.right.size() == 0) {
      out = scaled;
    } else {
      const RowMatrix inner = scaled;
      gemm<double>(out, inner, readout.right);
    }
    out.rowwise() += readout.intercept;
    require(out.allFinite(), "X is too large: the prediction overflowed.");
  });
}

}  // namespace

void predict(const Context& context, const Features& features, const Rows& x,
             const Readout& readout, RowBlock<double> scores) {
  const bool factored = readout.right.size() > 0;
  features.require_fit(x);
  require(readout.left.rows() == features.width() && readout.intercept.size() == scores.cols() &&
              (factored ? readout.right.cols() : readout.left.cols()) == scores.cols() &&
              (!factored || readout.right.rows() == readout.left.cols()),
          "The readout does not match the layer.");
  features.is_single() ? predict_blocks<float>(context, features, x, readout, scores)
                       : predict_blocks<double>(context, features, x, readout, scores);
}

Factors factorize(const Context& context, const Matrix& a, const Matrix& b, Index rank_limit) {
  const Svd outer = svd(context, b);
  Svd parts =
      b.size() == 0
          ? svd(context, a)
          : svd(context, multiply(context, a, Matrix(outer.right * outer.values.asDiagonal())));
  if (b.size() > 0) parts.right = multiply(context, outer.left, parts.right);
  const Index rank =
      std::min(rank_limit, numerical_rank(parts.values, a.rows(), parts.right.rows()));
  return {parts.values.head(rank), parts.left.leftCols(rank) * parts.values.head(rank).asDiagonal(),
          parts.right.leftCols(rank).transpose()};
}

Factors factorize_if_smaller(const Context& context, const Matrix& weights, const Matrix& a,
                             const Matrix& b, Index rank_limit) {
  const Index width = weights.rows();
  const Index outputs = weights.cols();
  // BLAS gains little from fewer columns than a few SIMD registers hold.
  if (outputs > 16 && rank_limit > 0 && 4 * rank_limit * (width + outputs) < 3 * width * outputs) {
    Factors factors = factorize(context, b.size() > 0 ? a : weights, b, rank_limit);
    return factors.singular_values.size() > 0 ? factors : Factors();
  }
  if (b.size() > 0 && outputs > width)
    return {factorize(context, a, b, rank_limit).singular_values};
  const Vector values = singular_values(context, weights);
  return {values.head(std::min(rank_limit, numerical_rank(values, width, outputs)))};
}

}  // namespace randnet
