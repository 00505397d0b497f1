// A model of the inverse Hessian at one point, from the preconditioner and the penalty's ridges.
//
// Ridges overstate the nuclear norm's curvature for a step within the span of W, by a term of rank
// one for each pair of its singular vectors. Woodbury's identity takes those terms off, with the
// diagonal of its inner matrix standing for the whole.
//
// ClassBlocks know one ridge for all classes. They take over along the output directions whose
// ridge is near that one.
#pragma once

#include "losses/class_blocks.hpp"
#include "losses/smooth_penalty.hpp"

namespace randnet {

// The ridge for ClassBlocks: the geometric mean of those that are near the weakest.
double typical_ridge(const RowVector& ridges);

class InverseHessian {
 public:
  // `terms` and `blocks` must outlive this.
  InverseHessian(const Context& context, const Preconditioner& preconditioner, const Loss& loss,
                 const LossSums& sums, const SmoothPenalty& penalty, const PenaltyTerms& terms,
                 const std::optional<ClassBlocks>& blocks);

  // `sides` have the shape of the coefficients.
  [[nodiscard]] Matrix times(const Context& context, const Matrix& sides) const;
  [[nodiscard]] double form(const Context& context, const Matrix& sides) const;

 private:
  [[nodiscard]] Matrix rotated(const Context& context, const Matrix& sides) const;
  [[nodiscard]] Matrix pairs_of(const Context& context, const Matrix& solved) const;

  const Matrix& directions_;
  const std::optional<ClassBlocks>& blocks_;
  RowVector is_near_;  // 1 for the directions that the blocks serve, and else 0
  RowVector curvatures_;
  Preconditioner::Inverse inverse_;
  Matrix spans_;  // the columns whose pairs give those terms
  Matrix inner_;  // the inverse of that diagonal, for each pair
};

}  // namespace randnet
