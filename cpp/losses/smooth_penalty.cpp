#include "losses/smooth_penalty.hpp"

#include "support/decompositions.hpp"

namespace randnet {

PenaltyTerms SmoothPenalty::at(const Context& context, const Matrix& weights) const {
  if (kind != Penalty::nuclear) {
    const double value = alpha / 2 * weights.squaredNorm();
    return {value, value, alpha * weights, {}, RowVector::Constant(weights.cols(), alpha)};
  }
  Matrix directions = eigenpairs(context, gram(context, weights)).vectors;
  const Matrix rotated = multiply(context, weights, directions);
  // The lengths of these columns have more digits than the eigenvalues, and bound the norm above.
  const Eigen::ArrayXd values = rotated.colwise().norm();
  const Eigen::ArrayXd softened = (values.square() + softness * softness).sqrt();
  const RowVector ridges = alpha / 2 / softened;
  Matrix gradient =
      multiply(context, Matrix(rotated * ridges.asDiagonal()), directions.transpose());
  return {alpha / 2 * values.sum(),
          alpha / 2 * (values.square() / (softened + softness)).sum(),
          std::move(gradient),
          std::move(directions),
          ridges,
          rotated,
          values};
}

}  // namespace randnet
