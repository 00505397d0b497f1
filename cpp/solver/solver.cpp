#include "solver/solver.hpp"

#include <stdexcept>

#include "solver/nuclear_solvers.hpp"
#include "solver/ridge_solvers.hpp"

namespace randnet {

namespace {

std::unique_ptr<Solver> penalty_solver(PathSolver& path) {
  switch (path.options().kind) {
    case SolverKind::newton: return std::make_unique<NewtonSolver>(path);
    case SolverKind::admm: return std::make_unique<AdmmSolver>(path);
    case SolverKind::ridge: return std::make_unique<RidgeSolver>(path);
    case SolverKind::cholesky: return std::make_unique<CholeskySolver>(path);
    case SolverKind::spectral: return std::make_unique<SpectralSolver>(path);
  }
  throw std::logic_error("There is no such solver.");
}

}  // namespace

std::unique_ptr<Solver> make_solver(PathSolver& path) {
  switch (path.options().penalty) {
    case Penalty::rank: return std::make_unique<ReducedRankSolver>(path, penalty_solver(path));
    case Penalty::ridge: return std::make_unique<PerOutputSolver>(path, penalty_solver(path));
    default: return penalty_solver(path);
  }
}

Solution PenaltySolver::solve(const Context& context, const Strength& strength) {
  const System& system = path_.system();
  const double alpha = strength.alpha;
  const bool is_zero = system.has_zero_cross() ||
                       (path_.is_nuclear(context, alpha) && alpha >= system.alpha_max(context));
  Solution solution = is_zero ? Solution{.weights = Matrix::Zero(system.width(), system.outputs()),
                                         .alpha = alpha,
                                         .least_ridge = kInfinity}
                              : minimise(context, alpha);
  solution.certificate = certify(context, system, path_.options().penalty, alpha, solution.weights,
                                 system.residual(context, solution.weights));
  if (path_.refine_for(context, solution)) return solve(context, strength);
  return solution;
}

Solution PenaltySolver::minimise_on_path(const Context& context, double alpha) {
  // The certificate is computed in another basis, so the estimate needs a margin.
  const double tolerance = 0.9 * path_.options().stopping.tolerance;
  return path_.finish(context, alpha,
                      path_.estimate(context, alpha, tolerance, path_.final_effort()));
}

Solution PenaltySolver::minimise_in_eigenbasis(const Context& context, double alpha) {
  path_.diagonalise(context);
  return minimise_on_path(context, alpha);
}

}  // namespace randnet
