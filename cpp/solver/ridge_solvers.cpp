#include "solver/ridge_solvers.hpp"

#include <algorithm>

#include "solver/conjugate_gradient.hpp"
#include "solver/fixed_directions.hpp"
#include "solver/reduced_rank.hpp"

namespace randnet {

Solution CholeskySolver::minimise(const Context& context, double alpha) {
  const System& system = path_.system();
  if (system.uses_svd()) return minimise_in_eigenbasis(context, alpha);
  path_.drop_factors();
  const ShiftedInverse& inverse = path_.inverse_at(context, alpha);
  if (!inverse.is_well_conditioned()) return minimise_in_eigenbasis(context, alpha);

  Matrix unknowns = inverse.apply(context, system.right_sides());
  if (inverse.is_single()) {
    CgResult refined = conjugate_gradient(
        context,
        [&](const Matrix& x) -> Matrix { return system.matrix().times(context, x) + alpha * x; },
        [&](const Matrix& x) { return inverse.apply(context, x); }, system.right_sides(),
        std::move(unknowns), system.is_precise() ? 1e-14 : 1e-9, 50);
    if (!refined.converged) return minimise_in_eigenbasis(context, alpha);
    unknowns = std::move(refined.solution);
  }
  return {.weights = system.to_weights(context, std::move(unknowns)),
          .alpha = alpha,
          .rank_limit = system.outputs(),
          .least_ridge = alpha,
          .route = Route::cholesky};
}

Solution RidgeSolver::minimise(const Context& context, double alpha) {
  if (alpha == 0 || path_.is_diagonalised()) return minimise_in_eigenbasis(context, alpha);
  return path_.has_factor_to_reuse() ? minimise_on_path(context, alpha)
                                     : CholeskySolver::minimise(context, alpha);
}

Solution PerOutputSolver::solve(const Context& context, const Strength& strength) {
  if (strength.each.size() == 0) return shared_->solve(context, strength);
  const System& system = path_.system();
  const Spectrum& spectrum = path_.diagonalise(context);
  Solution solution{.weights = path_.expand(context, ridge_for_each(spectrum, strength.each)),
                    .alpha = strength.alpha,
                    .rank_limit = std::min(system.dimension(), system.outputs()),
                    .least_ridge = strength.alpha,
                    .route = path_.route(),
                    .alphas = strength.each};
  const Matrix& weights = solution.weights;
  const Matrix residual = system.residual(context, weights);
  const RowVector explained = (system.cross() + residual).cwiseProduct(weights).colwise().sum();
  solution.certificate = certify_each(system, strength.each, weights, residual,
                                      (system.output_squares() - explained).cwiseMax(0));
  if (path_.refine_for(context, solution)) return solve(context, strength);
  return solution;
}

Solution ReducedRankSolver::solve(const Context& context, const Strength& strength) {
  const System& system = path_.system();
  if (strength.rank >= system.outputs()) return ridge_->solve(context, strength);
  // With more outputs than features, the directions are quicker to find in the eigenbasis.
  if (path_.has_many_outputs() && system.outputs() > system.width()) path_.diagonalise(context);

  Solution solution = ridge_->solve(context, strength);
  solution.rank_limit = std::min(solution.rank_limit, strength.rank);
  solution.right = leading_directions(context, solution, strength.rank);
  solution.left = multiply(context, solution.weights, solution.right);
  solution.weights = multiply(context, solution.left, solution.right.transpose());
  return solution;
}

Matrix ReducedRankSolver::leading_directions(const Context& context, const Solution& ridge,
                                             Index rank) const {
  if (path_.has_many_outputs() && path_.is_diagonalised() &&
      ridge.alpha > path_.spectrum().cutoff) {
    const FixedDirections fixed(context, path_.spectrum(), ridge.alpha);
    const Index kept = std::min(rank, fixed.count());
    const Matrix leading = Matrix::Identity(kept, kept);
    return orthonormalize(context, fixed.in_outputs(context, leading));
  }
  const Matrix directions = rank_directions(context, path_.system().cross(), ridge.weights);
  return directions.leftCols(std::min(rank, directions.cols()));
}

}  // namespace randnet
