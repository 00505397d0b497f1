// A model of the inverse Hessian at one point, from the preconditioner and the penalty's ridges.
//
// Ridges overstate the nuclear norm's curvature for a step within the span of W, by a term of rank
// one for each pair of its singular vectors. Woodbury's identity takes those terms off, with the
// diagonal of its inner matrix standing for the whole.
#pragma once

#include "losses/loss.hpp"
#include "losses/preconditioner.hpp"
#include "losses/smooth_penalty.hpp"

namespace randnet {

class InverseHessian {
 public:
  // `terms` must outlive this.
  InverseHessian(const Context& context, const Preconditioner& preconditioner, const Loss& loss,
                 const LossSums& sums, const SmoothPenalty& penalty, const PenaltyTerms& terms);

  // `sides` have the shape of the coefficients.
  [[nodiscard]] Matrix times(const Context& context, const Matrix& sides) const;
  [[nodiscard]] double form(const Context& context, const Matrix& sides) const;

 private:
  [[nodiscard]] Matrix rotated(const Context& context, const Matrix& sides) const;
  [[nodiscard]] Matrix pairs_of(const Context& context, const Matrix& solved) const;

  const Matrix& directions_;
  RowVector curvatures_;
  Preconditioner::Inverse inverse_;
  Matrix spans_;  // the columns whose pairs give those terms
  Matrix inner_;  // the inverse of that diagonal, for each pair
};

}  // namespace randnet
