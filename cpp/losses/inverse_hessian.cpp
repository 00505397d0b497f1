#include "losses/inverse_hessian.hpp"

#include "support/products.hpp"

namespace randnet {
namespace {

// The floor keeps a step in bounds where no row is near a kink, or a fold lacks a class.
RowVector curvatures_of(const Loss& loss, const LossSums& sums) {
  RowVector least = RowVector::Constant(loss.outputs, 1e-4 * sums.curvature.maxCoeff());
  if (loss.has_widths()) {
    least = 1e-3 * sums.smoothed / static_cast<double>(loss.outputs) / loss.widths.array().square();
  }
  return sums.curvature.cwiseMax(least).cwiseMax(1e-200);
}

RowVector along(const RowVector& curvatures, const Matrix& directions) {
  return directions.size() == 0 ? curvatures : curvatures.lazyProduct(directions.cwiseAbs2());
}

// The blocks' curvature is worth a ridge that is far off. The factor leaves out only the directions
// that end at zero, whose ridges come to be hundreds of times the weakest.
RowVector near_weakest(const RowVector& ridges) {
  return (ridges.array() < 100 * ridges.minCoeff()).cast<double>();
}

}  // namespace

double typical_ridge(const RowVector& ridges) {
  const RowVector is_near = near_weakest(ridges);
  return std::exp(is_near.dot(ridges.array().log().matrix()) / is_near.sum());
}

InverseHessian::InverseHessian(const Context& context, const Preconditioner& preconditioner,
                               const Loss& loss, const LossSums& sums, const SmoothPenalty& penalty,
                               const PenaltyTerms& terms, const std::optional<ClassBlocks>& blocks)
    : directions_(terms.directions),
      blocks_(blocks),
      is_near_(near_weakest(terms.ridges) * (blocks ? 1.0 : 0.0)),
      curvatures_(curvatures_of(loss, sums)),
      inverse_(preconditioner, along(curvatures_, directions_), terms.ridges) {
  if (directions_.size() == 0) return;
  // Where the loss pulls less than the penalty, a direction is on its way to zero. It keeps that
  // share of its ridge, or the step would overshoot the kink.
  const Eigen::ArrayXd pulls =
      -multiply(context, sums.gradient, directions_).cwiseProduct(terms.rotated).colwise().sum();
  const Eigen::ArrayXd pushes =
      terms.ridges.transpose().array() * terms.singular_values.array().square();
  const Vector trust = (pulls / pushes.max(1e-300)).max(0).min(1).sqrt();
  spans_ = terms.rotated * trust.asDiagonal();

  const double half = penalty.alpha / 2;
  const Vector softened = half / terms.ridges.array();
  const Matrix forms = inverse_.forms(context, spans_);
  inner_ = Matrix::NullaryExpr(forms.rows(), forms.cols(), [&](Index i, Index j) {
    const double whole = softened[i] * softened[j] * (softened[i] + softened[j]) / half;
    return 1 / std::max({whole - forms(i, j) - forms(j, i), 1e-8 * whole, 1e-300});
  });
}

Matrix InverseHessian::rotated(const Context& context, const Matrix& sides) const {
  const auto of_weights = sides.topRows(sides.rows() - 1);
  return directions_.size() == 0 ? of_weights : multiply(context, of_weights, directions_);
}

Matrix InverseHessian::pairs_of(const Context& context, const Matrix& solved) const {
  const Matrix products = multiply(context, spans_.transpose(), solved);
  return products + products.transpose();
}

Matrix InverseHessian::times(const Context& context, const Matrix& sides) const {
  if (blocks_ && directions_.size() == 0) return blocks_->times(context, sides);
  Matrix solved = inverse_.times(context, rotated(context, sides));
  if (directions_.size() > 0) {
    const Matrix mixing = pairs_of(context, solved).cwiseProduct(inner_);
    solved = solved * (1 - is_near_.array()).matrix().asDiagonal() +
             inverse_.times(context, multiply(context, spans_, mixing));
    solved = multiply(context, solved, directions_.transpose());
  }
  Matrix result(sides.rows(), sides.cols());
  result << solved, sides.bottomRows(1).cwiseQuotient(curvatures_);
  if (!blocks_) return result;

  const Matrix near = directions_ * is_near_.asDiagonal();
  const Matrix projector = multiply(context, near, near.transpose());
  const auto projected = [&](Matrix coefficients) {
    auto weights = coefficients.topRows(coefficients.rows() - 1);
    weights = multiply(context, weights, projector);
    return coefficients;
  };
  result.bottomRows(1).setZero();
  return result + projected(blocks_->times(context, projected(sides)));
}

double InverseHessian::form(const Context& context, const Matrix& sides) const {
  if (blocks_) return dot(sides, times(context, sides));
  const Matrix turned = rotated(context, sides), solved = inverse_.times(context, turned);
  const double plain =
      dot(turned, solved) + sides.bottomRows(1).cwiseAbs2().cwiseQuotient(curvatures_).sum();
  return directions_.size() == 0 ? plain
                                 : plain + dot(pairs_of(context, solved).cwiseAbs2(), inner_) / 2;
}

}  // namespace randnet
