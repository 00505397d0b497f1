#include "solver/solver.hpp"

#include <algorithm>

#include "solver/admm.hpp"
#include "solver/conjugate_gradient.hpp"
#include "solver/fixed_directions.hpp"
#include "solver/newton.hpp"
#include "solver/reduced_rank.hpp"

namespace randnet {

Solver::Solver(const Context& context, std::shared_ptr<const Moments> moments,
               const SolverOptions& options, std::unique_ptr<const GramOperator> gram)
    : problem_(context, std::move(moments), options.fit_intercept, options.precision,
               std::move(gram)),
      options_(options) {}

void Solver::precondition_like(const Solver& other) {
  if (!problem_.is_dual() && !other.problem_.is_dual()) inverse_ = other.inverse_;
}

void Solver::use(Spectrum spectrum, Route route) {
  subspace_.reset();
  spectrum_ = std::move(spectrum);
  spectral_route_ = route;
}

const Spectrum& Solver::diagonalise(const Context& context) {
  subspace_.reset();
  inverse_.reset();
  if (!spectrum_) {
    use(system_spectrum(context, problem_, problem_.system().square(context),
                        problem_.right_sides()),
        Route::eigen);
  }
  return *spectrum_;
}

void Solver::use_svd_of_rows(const Context& context) {
  use(svd_spectrum(context, problem_, problem_.rows().dense(), problem_.right_sides()), Route::svd);
}

bool Solver::sharpen_for(const Context& context, const Solution& solution) {
  const Stopping& stopping = options_.stopping;
  if (!problem_.is_dual() || solution.route == Route::svd || solution.route == Route::admm ||
      solution.certificate.gap <= stopping.tolerance ||
      std::ssize(solution.gaps) >= stopping.max_iterations) {
    return false;
  }
  if (problem_.sharpen_system(context)) {
    spectrum_.reset();
    subspace_.reset();
  } else {
    use_svd_of_rows(context);
  }
  return true;
}

bool Solver::is_spectral() const {
  return spectrum_ || problem_.is_flat() ||
         route_for_paths(problem_.dimension(), problem_.outputs()) == Route::eigen;
}

bool Solver::has_many_outputs() const {
  return problem_.outputs() >= kManyOutputs && is_spectral() && !problem_.is_flat();
}

const ShiftedInverse& Solver::inverse_at(const Context& context, double shift) {
  if (inverse_ && inverse_->shift() == shift) return *inverse_;
  inverse_.reset();
  inverse_ = std::make_shared<ShiftedInverse>(context, problem_, shift);
  return *inverse_;
}

Effort Solver::final_effort() const {
  return problem_.is_precise() && problem_.outputs() <= 32 ? Effort::polished : Effort::certified;
}

// The subspace stops at the tolerance. A precise G deserves the digits that its own factor gives.
bool Solver::has_factor_to_reuse() const {
  const bool has_factor = !problem_.system().is_stored() || (inverse_ && !problem_.is_precise());
  return has_factor && options_.method == Method::automatic && !is_spectral();
}

// An alpha far below the rounding of C is no penalty at all.
bool Solver::is_nuclear(const Context& context, double alpha) const {
  return options_.penalty == Penalty::nuclear && !problem_.is_flat() &&
         alpha > 1e-20 * problem_.alpha_max(context);
}

const Spectrum& Solver::spectrum() const { return spectrum_ ? *spectrum_ : subspace_->spectrum(); }

Matrix Solver::unknowns(const Context& context, const Matrix& coordinates) const {
  return spectrum_ ? spectrum_->unknowns(context, coordinates)
                   : subspace_->unknowns(context, coordinates);
}

Matrix Solver::expand(const Context& context, const Matrix& coordinates) const {
  const Matrix found = unknowns(context, coordinates);
  return spectrum().of_rows ? problem_.rows().transposed_times(context, found) : found;
}

Matrix Solver::resolved_eigenvectors(const Context& context) const {
  const Spectrum& spectrum = this->spectrum();
  Matrix resolved = Matrix::Zero(spectrum.values.size(), spectrum.values.size());
  resolved.diagonal().head(spectrum.resolved()).setOnes();
  return expand(context, resolved);
}

Estimate Solver::estimate(const Context& context, double alpha, double tolerance, Effort effort) {
  const bool nuclear = is_nuclear(context, alpha);
  const Stopping stopping{tolerance, options_.stopping.max_iterations};
  // From alpha_max up W is zero. At alpha_max rounding could hide that, and far above it the scaled
  // problem would underflow.
  if (nuclear && alpha >= problem_.alpha_max(context)) alpha = 2 * problem_.alpha_max(context);
  const double negligible =
      nuclear ? 1e-12 * problem_.alpha_max(context) : 1e-14 * problem_.trace();
  if (!is_spectral() && alpha > negligible) {
    if (!inverse_ && options_.likely_ridge) {
      inverse_ = std::make_shared<ShiftedInverse>(context, problem_, *options_.likely_ridge,
                                                  ShiftedInverse::Digits::few);
    }
    if (!subspace_) subspace_.emplace(context, problem_, seed_, inverse_);
    Estimate found = subspace_->solve(context, nuclear ? Penalty::nuclear : Penalty::ridge, alpha,
                                      stopping, effort);
    if (found.gaps.back() <= tolerance || std::ssize(found.gaps) >= stopping.max_iterations) {
      return found;
    }
  }
  const Spectrum& spectrum = diagonalise(context);
  if (!nuclear) return ridge_estimate(spectrum, options_.penalty == Penalty::nuclear ? 0 : alpha);
  if (directions_.size() == 0 && seed_.size() > 0 && seed_.cols() <= problem_.dimension()) {
    directions_ = eigenpairs(context, gram(context, seed_)).vectors;
  }
  Estimate found =
      newton(context, spectrum, alpha, {stopping, effort == Effort::polished}, directions_);
  directions_ = found.directions;
  return found;
}

Solution Solver::finish(const Context& context, double alpha, const Estimate& estimate) const {
  Solution solution{{},
                    alpha,
                    estimate.active(),
                    estimate.ridges[0],
                    {},
                    estimate.gaps,
                    spectrum_ ? spectral_route_ : Route::subspace};
  if (estimate.directions.size() == 0) {
    solution.weights = expand(context, estimate.coordinates);
    solution.rank_limit = std::min(solution.rank_limit, problem_.dimension());
  } else {  // by way of the active directions, so that rounding adds nothing along the others
    const auto active = estimate.directions.leftCols(estimate.active());
    const Matrix left = expand(context, multiply(context, estimate.coordinates, active));
    solution.weights = multiply(context, left, active.transpose());
  }
  return solution;
}

std::optional<Solution> Solver::solve_by_cholesky(const Context& context, double alpha) {
  inverse_.reset();  // it may be that of a fold
  if (!inverse_at(context, alpha).is_faithful()) return std::nullopt;
  Matrix unknowns = inverse_->apply(context, problem_.right_sides());
  if (inverse_->is_single()) {
    CgResult refined = conjugate_gradient(
        context,
        [&](const Matrix& x) -> Matrix { return problem_.system().times(context, x) + alpha * x; },
        [&](const Matrix& x) { return inverse_->apply(context, x); }, problem_.right_sides(),
        std::move(unknowns), problem_.is_precise() ? 1e-14 : 1e-9, 50);
    if (!refined.converged) return std::nullopt;
    unknowns = std::move(refined.solution);
  }
  if (problem_.is_dual()) unknowns = problem_.rows().transposed_times(context, unknowns);
  return Solution{std::move(unknowns), alpha, problem_.outputs(), alpha, {}, {}, Route::cholesky};
}

Solution Solver::solve_by_admm(const Context& context, double alpha) const {
  AdmmResult result = admm(context, problem_, alpha, options_.mu, options_.stopping);
  const Vector& values = result.weights.values;
  const double ridge = values.size() > 0 ? alpha / (2 * values[0]) : kInfinity;
  return {
      std::move(result.weights.matrix), alpha, values.size(), ridge, {}, result.gaps, Route::admm};
}

// Among the directions that C spans, which hold W's rows. Gives nothing if the few that rounding
// took from them turn out to matter.
std::optional<Solution> Solver::solve_in_factors(const Context& context, double alpha) {
  const Spectrum& spectrum = diagonalise(context);
  const FixedDirections fixed(context, spectrum, spectrum.values.mean());
  const Stopping& stopping = options_.stopping;
  const Estimate found =
      newton(context, fixed.turned(), alpha, {{0.9 * stopping.tolerance, stopping.max_iterations}},
             Matrix::Identity(fixed.count(), fixed.count()));
  const auto active = found.directions.leftCols(found.active());
  Solution solution{{}, alpha, found.active(), found.ridges[0], {}, found.gaps, spectral_route_};
  solution.left = expand(context, multiply(context, found.coordinates, active));
  solution.right = fixed.in_outputs(context, active);
  solution.weights = multiply(context, solution.left, solution.right.transpose());
  Matrix residual = problem_.cross();
  gemm<double>(context, residual, problem_.apply(context, solution.left),
               solution.right.transpose(), -1, 1);
  // At the optimum the columns are orthogonal, and this limit is the norm itself.
  const double norm = solution.left.colwise().norm().dot(solution.right.colwise().norm());
  solution.certificate =
      certify(context, problem_, Penalty::nuclear, alpha, solution.weights, residual, {{}, norm});
  const bool is_settled = solution.certificate.gap <= stopping.tolerance ||
                          std::ssize(found.gaps) >= stopping.max_iterations;
  return is_settled ? std::optional(std::move(solution)) : std::nullopt;
}

void Solver::limit_rank(const Context& context, Index rank, Solution& solution) {
  Matrix& weights = solution.weights;
  solution.rank_limit = std::min(solution.rank_limit, rank);
  if (has_many_outputs() && spectrum_ && solution.alpha > spectrum_->cutoff) {
    const FixedDirections fixed(context, *spectrum_, solution.alpha);
    const Index kept = std::min(rank, fixed.count());
    const Matrix leading = Matrix::Identity(kept, kept);
    solution.right = orthonormalize(context, fixed.in_outputs(context, leading));
  } else {
    const Matrix directions = rank_directions(context, problem_.cross(), weights);
    solution.right = directions.leftCols(std::min(rank, directions.cols()));
  }
  solution.left = multiply(context, weights, solution.right);
  weights = multiply(context, solution.left, solution.right.transpose());
}

Solution Solver::solve(const Context& context, const Strength& strength) {
  if (strength.each.size() == 0) return solve(context, strength.alpha, strength.rank);
  const Spectrum& spectrum = diagonalise(context);
  Solution solution{expand(context, ridge_for_each(spectrum, strength.each)),
                    strength.alpha,
                    std::min(problem_.dimension(), problem_.outputs()),
                    strength.alpha,
                    {},
                    {},
                    spectral_route_,
                    strength.each};
  const Matrix& weights = solution.weights;
  const Matrix residual = problem_.residual(context, weights);
  const RowVector explained = (problem_.cross() + residual).cwiseProduct(weights).colwise().sum();
  solution.certificate = certify_each(problem_, strength.each, weights, residual,
                                      (problem_.energies() - explained).cwiseMax(0));
  if (sharpen_for(context, solution)) return solve(context, strength);
  return solution;
}

Solution Solver::solve(const Context& context, double alpha, Index rank) {
  const bool nuclear = is_nuclear(context, alpha);
  const Method method = options_.method;
  const bool reuses = alpha > 0 && has_factor_to_reuse();
  std::optional<Solution> found;
  const bool limits_rank = options_.penalty == Penalty::rank && rank < problem_.outputs();
  // Beyond the width, the directions are quicker to find in the eigenbasis than from W.
  if (limits_rank && has_many_outputs() && problem_.outputs() > problem_.width()) {
    diagonalise(context);
  }
  if (problem_.is_flat() || (nuclear && alpha >= problem_.alpha_max(context))) {
    found = {Matrix::Zero(problem_.width(), problem_.outputs()),
             alpha,
             0,
             kInfinity,
             {},
             {},
             Route::zero};
  } else if (nuclear && method == Method::admm) {
    found = solve_by_admm(context, alpha);
  } else if (nuclear && has_many_outputs()) {
    found = solve_in_factors(context, alpha);
    if (found) return std::move(*found);
  } else if (options_.penalty != Penalty::nuclear && spectral_route_ != Route::svd && !reuses &&
             (method == Method::cholesky ||
              (method == Method::automatic && !spectrum_ && alpha > 0))) {
    subspace_.reset();
    found = solve_by_cholesky(context, alpha);
  }
  if (!found) {
    if (!nuclear && !reuses) diagonalise(context);
    // A margin, since the certificate below is computed in another basis.
    const double tolerance = 0.9 * options_.stopping.tolerance;
    found = finish(context, alpha, estimate(context, alpha, tolerance, final_effort()));
  }

  Solution& solution = *found;
  const Matrix& weights = solution.weights;
  solution.certificate = certify(context, problem_, options_.penalty, alpha, weights,
                                 problem_.residual(context, weights));
  if (sharpen_for(context, solution)) return solve(context, alpha, rank);
  if (limits_rank) limit_rank(context, rank, solution);
  return std::move(solution);
}

}  // namespace randnet
