#include "solver/solver.hpp"

#include <algorithm>

#include "solver/admm.hpp"
#include "solver/conjugate_gradient.hpp"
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
  return spectrum_ || problem_.alpha_max() == 0 ||
         route_for_paths(problem_.dimension(), problem_.outputs()) == Route::eigen;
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
bool Solver::is_nuclear(double alpha) const {
  return options_.penalty == Penalty::nuclear && problem_.alpha_max() > 0 &&
         alpha > 1e-20 * problem_.alpha_max();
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

Estimate Solver::estimate(const Context& context, double alpha, double tolerance, Effort effort) {
  const bool nuclear = is_nuclear(alpha);
  const Stopping stopping{tolerance, options_.stopping.max_iterations};
  // From alpha_max up W is zero. At alpha_max rounding could hide that, and far above it the scaled
  // problem would underflow.
  if (nuclear && alpha >= problem_.alpha_max()) alpha = 2 * problem_.alpha_max();
  const double negligible = nuclear ? 1e-12 * problem_.alpha_max() : 1e-14 * problem_.trace();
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

Solution Solver::solve(const Context& context, double alpha, Index rank) {
  const bool nuclear = is_nuclear(alpha);
  const Method method = options_.method;
  const bool reuses = alpha > 0 && has_factor_to_reuse();
  std::optional<Solution> found;
  if (problem_.alpha_max() == 0 || (nuclear && alpha >= problem_.alpha_max())) {
    found = {Matrix::Zero(problem_.width(), problem_.outputs()),
             alpha,
             0,
             kInfinity,
             {},
             {},
             Route::zero};
  } else if (nuclear && method == Method::admm) {
    found = solve_by_admm(context, alpha);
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
  Matrix& weights = solution.weights;
  solution.certificate = certify(context, problem_, options_.penalty, alpha, weights,
                                 problem_.residual(context, weights));
  if (sharpen_for(context, solution)) return solve(context, alpha, rank);
  if (options_.penalty == Penalty::rank && rank < problem_.outputs()) {
    weights =
        reduce_rank(context, weights, rank_directions(context, problem_.cross(), weights), rank);
    solution.rank_limit = std::min(solution.rank_limit, rank);
  }
  return std::move(solution);
}

}  // namespace randnet
