#include "solver/nuclear_solvers.hpp"

#include "solver/admm.hpp"
#include "solver/fixed_directions.hpp"
#include "solver/newton.hpp"
#include "support/products.hpp"

namespace randnet {

Solution NewtonSolver::solve(const Context& context, const Strength& strength) {
  const double alpha = strength.alpha;
  if (path_.has_many_outputs() && path_.is_nuclear(context, alpha) &&
      alpha < path_.system().alpha_max(context)) {
    if (auto found = solve_in_factors(context, alpha)) return std::move(*found);
  }
  return PenaltySolver::solve(context, strength);
}

Solution NewtonSolver::minimise(const Context& context, double alpha) {
  return path_.is_nuclear(context, alpha) ? minimise_on_path(context, alpha)
                                          : minimise_in_eigenbasis(context, alpha);
}

// With many outputs, W is sought and certified as two thin factors, among the output directions
// that C spans. Gives nothing if the few directions that rounding hid turn out to matter.
std::optional<Solution> NewtonSolver::solve_in_factors(const Context& context, double alpha) {
  const System& system = path_.system();
  const Stopping& stopping = path_.options().stopping;
  const Spectrum& spectrum = path_.diagonalise(context);
  const FixedDirections fixed(context, spectrum, spectrum.values.mean());
  const Estimate found =
      newton(context, fixed.rotated(), alpha, {{0.9 * stopping.tolerance, stopping.max_iterations}},
             Matrix::Identity(fixed.count(), fixed.count()));

  const auto active = found.directions.leftCols(found.active());
  Solution solution{.alpha = alpha,
                    .rank_limit = found.active(),
                    .least_ridge = found.ridges[0],
                    .route = path_.route(),
                    .duality_gaps = found.duality_gaps,
                    .left = path_.expand(context, multiply(context, found.coordinates, active)),
                    .right = fixed.in_outputs(context, active)};
  solution.weights = multiply(context, solution.left, solution.right.transpose());

  Matrix residual = system.cross();
  gemm<double>(context, residual, system.apply(context, solution.left), solution.right.transpose(),
               -1, 1);
  // This bounds the nuclear norm, and equals it at the optimum, where the columns are orthogonal.
  const double norm = solution.left.colwise().norm().dot(solution.right.colwise().norm());
  solution.certificate =
      certify(context, system, Penalty::nuclear, alpha, solution.weights, residual, {{}, norm});
  return solution.is_stuck(stopping) ? std::nullopt : std::optional(std::move(solution));
}

Solution AdmmSolver::minimise(const Context& context, double alpha) {
  if (!path_.is_nuclear(context, alpha)) return minimise_in_eigenbasis(context, alpha);
  const SolverOptions& options = path_.options();
  AdmmResult result = admm(context, path_.system(), alpha, options.mu, options.stopping);
  const Vector& values = result.weights.values;
  return {.weights = std::move(result.weights.matrix),
          .alpha = alpha,
          .rank_limit = values.size(),
          .least_ridge = values.size() > 0 ? alpha / (2 * values[0]) : kInfinity,
          .route = Route::admm,
          .duality_gaps = std::move(result.duality_gaps)};
}

}  // namespace randnet
