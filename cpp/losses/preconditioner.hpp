// The Hessian of a loss is about c G for each score, where c is the rows' mean curvature. This
// solves (c G + ridge I) x = b for any c and ridge, from the leading eigenpairs of G.
#pragma once

#include "solver/path_solver.hpp"
#include "support/decompositions.hpp"

namespace randnet {

class Preconditioner {
 public:
  // A G larger than `most` keeps that many directions, which are found from a random sketch.
  Preconditioner(const Context& context, std::unique_ptr<System> system, Index most);

  // The sum of G's eigenvalues, for each unit of the rows' weight.
  [[nodiscard]] double variance() const { return variance_; }
  // The degrees of freedom of a ridge, given as a multiple of the rows' summed curvature.
  [[nodiscard]] double degrees_of_freedom(double ridge) const {
    const auto known = values_.head(vectors_.cols()).array();
    return (known / (known + ridge)).sum();
  }
  // Up to `most` eigenpairs, for each unit of weight.
  [[nodiscard]] Eigenpairs leading(Index most) const;

  // (c G + ridge I)^-1, with its own ridge and its own sum of curvatures c for each column. It is
  // zero along the first `skipped` directions.
  class Inverse {
   public:
    Inverse(const Preconditioner& of, const RowVector& curvatures, const RowVector& ridges,
            Index skipped = 0);

    [[nodiscard]] Matrix times(const Context& context, const Matrix& columns) const;
    // Entry (i, j) is the quadratic form of column i under the inverse for column j.
    [[nodiscard]] Matrix forms(const Context& context, const Matrix& columns) const;

   private:
    [[nodiscard]] auto basis() const { return vectors_->leftCols(excess_.rows()); }

    const Matrix* vectors_;
    RowVector of_rest_;  // the inverse along all other directions
    Matrix excess_;      // over that, along each leading one
  };

 private:
  Vector values_;  // descending, and for each unit of weight; the last stands for all others
  Matrix vectors_;
  double variance_;
};

}  // namespace randnet
