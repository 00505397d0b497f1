// A tiled Cholesky factorisation that stores one triangle, runs on OpenMP's threads and can be
// interrupted, none of which a single LAPACK call offers.
#pragma once

#include <optional>

#include "support/symmetric.hpp"

namespace randnet {

// The bound that Cholesky::factor keeps within this is far from tight: on a wide layer, even 10
// cost a preconditioner no further iteration.
inline constexpr double kCholeskySlack = 8;

template <class T>
class Cholesky {
 public:
  // Factors symmetric + shift I, or gives nothing if that is not positive definite in type T.
  //
  // A float factor that serves as a preconditioner can be made with integer products, at two or
  // four times the rate. They are used as far as they disturb the matrix by at most about `slack`
  // times the shift.
  static std::optional<Cholesky> factor(const Context& context, const Symmetric& symmetric,
                                        double shift, double slack = 0);

  [[nodiscard]] Matrix solve(const Context& context, const Matrix& right_sides) const;

  // The least share of a diagonal entry that survived elimination: near eps, the matrix is
  // singular.
  [[nodiscard]] double least_pivot() const { return least_pivot_; }

 private:
  // In floats its diagonal tiles are inverted, since BLAS divides by them slowly and on one thread.
  Triangle<T> lower_;
  Vector scaling_;  // makes the diagonal 1, which keeps floats in range
  double least_pivot_ = 1;
};

}  // namespace randnet
