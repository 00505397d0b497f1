#include "solver/shifted_inverse.hpp"

#include <algorithm>

namespace randnet {

ShiftedInverse::ShiftedInverse(const Context& context, const Problem& problem, double shift)
    : problem_(&problem), shift_(shift) {
  const Matrix& system = problem.system();
  const double least_pivot =
      std::max(1e-9, 1e3 * problem.moments().residue / problem.diagonal().mean());
  // Woodbury's identity cancels, so the dual needs all of float64. Refinement costs a few products
  // with G for each output, which a float factorisation repays only if the outputs are few.
  if (!problem.is_dual() && system.rows() >= 1000 + 20 * problem.outputs() &&
      shift > 1e-8 * problem.trace()) {
    single_ = Cholesky<float>::factor(context, system, shift);
    if (single_ && single_->least_pivot() > 1e-4) return;
    single_.reset();
  }
  while (!(full_ = Cholesky<double>::factor(context, system, shift_))) {
    faithful_ = false;
    shift_ = std::max({100 * shift_, 1e-12 * problem.trace(), 1e-200});
    require(shift_ < 1e200, "The Gram matrix is not positive semidefinite.");
  }
  faithful_ =
      faithful_ && (full_->least_pivot() > least_pivot ||
                    shift > std::max(10 * problem.moments().residue, 1e-9 * problem.trace()));
}

Matrix ShiftedInverse::solve_system(const Context& context, const Matrix& right_sides) const {
  return single_ ? single_->solve(context, right_sides) : full_->solve(context, right_sides);
}

Matrix ShiftedInverse::apply(const Context& context, const Matrix& right_sides) const {
  if (!problem_->is_dual()) return solve_system(context, right_sides);
  // (H'H + s I)^-1 = (I - H' (H H' + s I)^-1 H) / s
  const Matrix duals = solve_system(context, problem_->to_rows(context, right_sides));
  return (right_sides - problem_->from_rows(context, duals)) / shift_;
}

}  // namespace randnet
