#include "solver/path_solver.hpp"

#include <algorithm>

#include "solver/fixed_directions.hpp"
#include "solver/newton.hpp"
#include "support/decompositions.hpp"

namespace randnet {

PathSolver::PathSolver(const Context& context, std::unique_ptr<System> system,
                       const SolverOptions& options)
    : system_(std::move(system)), options_(options) {
  if (system_->uses_svd()) diagonalise(context);
}

void PathSolver::precondition_like(const PathSolver& other) {
  if (!system_->is_dual() && !other.system_->is_dual()) inverse_ = other.inverse_;
}

// Gives nothing if the subspace stalls short of the tolerance.
std::optional<Estimate> PathSolver::estimate_in_subspace(const Context& context, Penalty penalty,
                                                         double alpha, const Stopping& stopping,
                                                         Effort effort) {
  if (!inverse_ && options_.likely_ridge) {
    inverse_ = std::make_shared<ShiftedInverse>(context, *system_, *options_.likely_ridge,
                                                ShiftedInverse::Digits::few);
  }
  if (!subspace_) subspace_.emplace(context, *system_, seed_, inverse_);
  Estimate found = subspace_->solve(context, penalty, alpha, stopping, effort);
  const bool has_ended = found.duality_gaps.back() <= stopping.tolerance ||
                         std::ssize(found.duality_gaps) >= stopping.max_iterations;
  return has_ended ? std::optional(std::move(found)) : std::nullopt;
}

Estimate PathSolver::estimate(const Context& context, double alpha, double tolerance,
                              Effort effort) {
  const bool nuclear = is_nuclear(context, alpha);
  const Stopping stopping{tolerance, options_.stopping.max_iterations};
  // From alpha_max up W is zero. At alpha_max rounding could hide that, and far above it the scaled
  // problem would underflow.
  if (nuclear && alpha >= system_->alpha_max(context)) alpha = 2 * system_->alpha_max(context);
  const double negligible =
      nuclear ? 1e-12 * system_->alpha_max(context) : 1e-14 * system_->trace();
  if (!is_spectral() && alpha > negligible) {
    const Penalty penalty = nuclear ? Penalty::nuclear : Penalty::ridge;
    if (auto found = estimate_in_subspace(context, penalty, alpha, stopping, effort)) {
      return std::move(*found);
    }
  }

  const Spectrum& spectrum = diagonalise(context);
  if (!nuclear) return ridge_estimate(spectrum, options_.penalty == Penalty::nuclear ? 0 : alpha);
  if (directions_.size() == 0 && seed_.size() > 0 && seed_.cols() <= system_->dimension()) {
    directions_ = eigenpairs(context, gram(context, seed_)).vectors;
  }
  Estimate found =
      newton(context, spectrum, alpha, {stopping, effort == Effort::polished}, directions_);
  directions_ = found.directions;
  return found;
}

Effort PathSolver::final_effort() const {
  return system_->is_precise() && system_->outputs() <= 32 ? Effort::polished : Effort::certified;
}

Solution PathSolver::finish(const Context& context, double alpha, const Estimate& estimate) const {
  Solution solution{.alpha = alpha,
                    .rank_limit = estimate.active(),
                    .least_ridge = estimate.ridges[0],
                    .route = route(),
                    .duality_gaps = estimate.duality_gaps};
  if (estimate.directions.size() == 0) {
    solution.weights = expand(context, estimate.coordinates);
    solution.rank_limit = std::min(solution.rank_limit, system_->dimension());
    return solution;
  }
  // W is formed from the active directions, so that rounding adds nothing along the others.
  const auto active = estimate.directions.leftCols(estimate.active());
  const Matrix left = expand(context, multiply(context, estimate.coordinates, active));
  solution.weights = multiply(context, left, active.transpose());
  return solution;
}

const Spectrum& PathSolver::spectrum() const {
  return spectrum_ ? *spectrum_ : subspace_->spectrum();
}

Matrix PathSolver::unknowns(const Context& context, const Matrix& coordinates) const {
  return spectrum_ ? spectrum_->unknowns(context, coordinates)
                   : subspace_->unknowns(context, coordinates);
}

Matrix PathSolver::expand(const Context& context, const Matrix& coordinates) const {
  Matrix found = unknowns(context, coordinates);
  return spectrum().of_rows ? system_->to_weights(context, std::move(found)) : std::move(found);
}

Matrix PathSolver::resolved_eigenvectors(const Context& context) const {
  const Spectrum& spectrum = this->spectrum();
  Matrix resolved = Matrix::Zero(spectrum.values.size(), spectrum.values.size());
  resolved.diagonal().head(spectrum.resolved()).setOnes();
  return expand(context, resolved);
}

const Spectrum& PathSolver::diagonalise(const Context& context) {
  drop_factors();
  if (!spectrum_) spectrum_ = system_->diagonalise(context);
  return *spectrum_;
}

const ShiftedInverse& PathSolver::inverse_at(const Context& context, double shift) {
  if (inverse_ && inverse_->shift() == shift) return *inverse_;
  inverse_.reset();  // frees one factor before the next is made
  inverse_ = std::make_shared<ShiftedInverse>(context, *system_, shift);
  return *inverse_;
}

void PathSolver::drop_factors() {
  subspace_.reset();
  inverse_.reset();
}

bool PathSolver::refine_for(const Context& context, const Solution& solution) {
  // ADMM works on W itself, so the form of the system does not hold it back.
  if (solution.route == Route::admm || !solution.is_stuck(options_.stopping) ||
      !system_->refine(context)) {
    return false;
  }
  spectrum_.reset();
  subspace_.reset();
  if (system_->uses_svd()) diagonalise(context);
  return true;
}

Route PathSolver::route() const {
  if (!spectrum_) return Route::subspace;
  return system_->uses_svd() ? Route::svd : Route::eigen;
}

bool PathSolver::is_spectral() const {
  return spectrum_ || system_->has_zero_cross() ||
         route_for_paths(system_->dimension(), system_->outputs()) == Route::eigen;
}

bool PathSolver::has_many_outputs() const {
  return system_->outputs() >= kManyOutputs && is_spectral() && !system_->has_zero_cross();
}

// A subspace solve stops at the tolerance. A G that is precise to float64 is factored anew instead,
// which gives all its digits.
bool PathSolver::has_factor_to_reuse() const {
  const bool has_factor = !system_->matrix().is_stored() || (inverse_ && !system_->is_precise());
  return has_factor && options_.kind == SolverKind::ridge && !is_spectral();
}

bool PathSolver::is_nuclear(const Context& context, double alpha) const {
  return options_.penalty == Penalty::nuclear && !system_->has_zero_cross() &&
         alpha > 1e-20 * system_->alpha_max(context);
}

}  // namespace randnet
