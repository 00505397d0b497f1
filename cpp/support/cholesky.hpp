// A blocked Cholesky factorisation that stores one triangle, runs on OpenMP's threads and can be
// interrupted, none of which a single LAPACK call offers.
#pragma once

#include <optional>
#include <vector>

#include "support/products.hpp"

namespace randnet {

template <class T>
class Cholesky {
 public:
  // Factors symmetric + shift I, or gives nothing if that is not positive definite in type T.
  static std::optional<Cholesky> factor(const Context& context, const Matrix& symmetric,
                                        double shift);

  [[nodiscard]] Matrix solve(const Context& context, const Matrix& right_sides) const;

  // The least share of a diagonal entry that survived elimination: near eps, the matrix is
  // singular.
  [[nodiscard]] double least_pivot() const { return least_pivot_; }

 private:
  bool eliminate(const Context& context, Index step);

  std::vector<MatrixOf<T>> panels_;  // block columns of the factor, from the diagonal down
  Vector scaling_;                   // makes the diagonal 1, which keeps floats in range
  double least_pivot_ = 1;
};

}  // namespace randnet
