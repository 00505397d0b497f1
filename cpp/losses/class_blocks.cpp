#include "losses/class_blocks.hpp"

#include <algorithm>
#include <numeric>

namespace randnet {
namespace {

// The rows with the most curvature are summed, up to so many for each direction.
constexpr Index kBorderRowsPerDirection = 6;

// As many as take about three passes to factor, and 64 MB to hold, as do the rows' coordinates.
Index directions_for(Index rows, Index width, Index outputs) {
  const double by_time = std::max(std::cbrt(2 * static_cast<double>(rows * width)), 64.0);
  const double by_memory = std::sqrt(0x1p23 / static_cast<double>(outputs));
  return std::min(nearest_index(std::min(by_time, by_memory)), (Index{1} << 24) / rows);
}

// The second derivative of the loss in each score.
Matrix row_curvatures(const Loss& loss, RowMatrix scores) {
  // A first derivative is the probability less the target, so any targets will do.
  RowMatrix targets = RowMatrix::Zero(scores.rows(), scores.cols());
  targets.col(0).setOnes();
  loss.differentiate(scores, targets, Vector::Ones(scores.rows()));
  scores += targets;
  return (scores.array() * (1 - scores.array())).max(0);
}

// The `weights` make the curvatures add up to 1. Other rows count as typical, and so add the
// identity.
Symmetric hessian_of(const Context& context, View<const float> coordinates,
                     const Vector& curvatures, const Vector& weights) {
  std::vector<Index> border(curvatures.size());
  std::iota(border.begin(), border.end(), 0);
  const double faint = 0.1 / weights.sum();
  std::erase_if(border, [&](Index row) { return curvatures[row] <= faint; });
  std::ranges::stable_sort(border, std::greater(), [&](Index row) { return curvatures[row]; });
  border.resize(std::min(std::ssize(border), kBorderRowsPerDirection * coordinates.cols));

  RowMatrixOf<float> weighted(border.size(), coordinates.cols);
  for (Index k = 0; const Index row : border) {
    weighted.row(k++) =
        static_cast<float>(std::sqrt(curvatures[row] * weights[row])) *
        RowVectorOf<float>::Map(coordinates.row_range(row, 1).data, weighted.cols());
  }
  Symmetric hessian = Symmetric::zero(context, weighted.cols());
  if (!border.empty()) hessian.add_gram<float>(context, weighted);
  hessian.mirror();
  // The margins keep it positive definite, whatever floats have rounded.
  const double others = std::max(1 - curvatures(border).dot(weights(border)), 1e-4);
  hessian.set_diagonal(1.00001 * hessian.diagonal().array() + others);
  return hessian;
}

}  // namespace

std::optional<ClassBlocks> ClassBlocks::at(const Context& context,
                                           const Preconditioner& preconditioner,
                                           const CurvatureRows& sample, const Loss& loss,
                                           const Matrix& coefficients, double ridge,
                                           bool has_intercept) {
  const Index width = coefficients.rows() - 1;
  const Eigenpairs leading =
      preconditioner.leading(directions_for(sample.weights.size(), width, loss.outputs));
  const Index count = leading.values.size(), size = count + (has_intercept ? 1 : 0);
  if (count == 0) return std::nullopt;

  const auto scores_at = [&](const Matrix& given) {
    return sample.rows->scores(context, sample.scales.asDiagonal() * given);
  };
  Matrix axes = Matrix::Zero(width + 1, size);
  axes.topLeftCorner(width, count) =
      leading.vectors * leading.values.cwiseSqrt().cwiseInverse().asDiagonal();
  if (has_intercept) axes(width, count) = 1;
  const RowMatrixOf<float>& coordinates =
      sample.coordinates.get([&] { return RowMatrixOf<float>(scores_at(axes).cast<float>()); });
  const Matrix curvatures = row_curvatures(loss, scores_at(coefficients));
  RowVector totals = sample.weights.transpose().lazyProduct(curvatures);
  totals = totals.cwiseMax(std::max(1e-4 * totals.maxCoeff(), 1e-200));

  ClassBlocks blocks({preconditioner, totals, RowVector::Constant(loss.outputs, ridge), count},
                     std::move(axes), totals, loss.kind == LossKind::softmax ? ridge : 0);
  blocks.factors_.resize(loss.outputs);
  context.parallel_for(loss.outputs, [&](Index j, int) {
    Symmetric hessian =
        hessian_of(context, coordinates, curvatures.col(j), sample.weights / totals[j]);
    Vector diagonal = hessian.diagonal();
    diagonal.head(count) += ridge / totals[j] * leading.values.cwiseInverse();
    hessian.set_diagonal(diagonal);
    blocks.factors_[j] = Cholesky<double>::factor(context, hessian, 0);
  });
  const auto is_factored = [](const auto& factor) { return factor.has_value(); };
  if (!std::ranges::all_of(blocks.factors_, is_factored)) return std::nullopt;
  return blocks;
}

Matrix ClassBlocks::times(const Context& context, Matrix sides) const {
  const Index width = sides.rows() - 1;
  const Vector common = sides.rowwise().mean();
  if (common_ridge_ > 0) sides.colwise() -= common;
  Matrix along = multiply(context, axes_.transpose(), sides);
  context.parallel_for(along.cols(), [&](Index j, int) {
    if (const auto& factor = factors_[j])
      along.col(j) = factor->solve(context, along.col(j)) / totals_[j];
  });
  Matrix solved = multiply(context, axes_, along);
  solved.topRows(width) += rest_.times(context, sides.topRows(width));
  if (common_ridge_ > 0) {
    solved.colwise() -= solved.rowwise().mean().eval();
    solved.topRows(width).colwise() += common.head(width) / common_ridge_;
  }
  return solved;
}

}  // namespace randnet
