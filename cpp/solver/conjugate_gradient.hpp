// Block conjugate gradients for A X = B, with A symmetric and positive definite.
//
// All columns share one search space. It is made orthonormal at each step and loses its dependent
// directions, so right sides that are dependent, as centred class indicators always are, cause no
// breakdown.
#pragma once

#include <functional>

#include "support/context.hpp"

namespace randnet {

using Operator = std::function<Matrix(const Matrix&)>;

struct CgResult {
  Matrix solution;
  int iterations = 0;
  bool converged = false;
};

// Stops when each column's residual is at most `tolerance` times its right side. An empty
// `preconditioner` means none.
CgResult conjugate_gradient(const Context& context, const Operator& apply,
                            const Operator& preconditioner, const Matrix& right_sides, Matrix start,
                            double tolerance, int max_iterations);

}  // namespace randnet
