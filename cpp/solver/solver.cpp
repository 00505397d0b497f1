#include "solver/solver.hpp"

#include <algorithm>

#include "solver/admm.hpp"
#include "solver/conjugate_gradient.hpp"
#include "solver/newton.hpp"
#include "solver/reduced_rank.hpp"

namespace randnet {
namespace {

// The subspace route wins once G is this large, and this much larger than a round's q directions.
constexpr Index kLargestAlwaysDiagonalised = 700;
constexpr Index kDimensionPerOutput = 40;

}  // namespace

Solver::Solver(const Context& context, std::shared_ptr<const Moments> moments,
               const SolverOptions& options)
    : problem_(context, std::move(moments), options.fit_intercept), options_(options) {}

void Solver::use(Spectrum spectrum, const char* route) {
  subspace_.reset();
  spectrum_ = std::move(spectrum);
  spectral_route_ = route;
}

const Spectrum& Solver::diagonalise(const Context& context) {
  subspace_.reset();
  if (!spectrum_) use(eigen_spectrum(context, problem_), "eigen");
  return *spectrum_;
}

void Solver::use_svd_of_rows(const Context& context) {
  const Matrix rows = problem_.root_weights().asDiagonal() * problem_.unweighted_rows();
  use(svd_spectrum(context, problem_, rows, problem_.targets()), "svd");
}

bool Solver::sharpen_for(const Context& context, const Solution& solution) {
  const Stopping& stopping = options_.stopping;
  if (!problem_.is_dual() || solution.route == "svd" || solution.route == "admm" ||
      solution.certificate.gap <= stopping.tolerance ||
      std::ssize(solution.gaps) >= stopping.max_iterations) {
    return false;
  }
  use_svd_of_rows(context);
  return true;
}

bool Solver::is_spectral() const {
  return spectrum_ || problem_.alpha_max() == 0 ||
         problem_.dimension() <=
             std::max(kLargestAlwaysDiagonalised, kDimensionPerOutput * problem_.outputs());
}

bool Solver::is_worth_polishing() const {
  return problem_.is_precise() && problem_.outputs() <= 32;
}

// An alpha far below the rounding of C is no penalty at all.
bool Solver::is_nuclear(double alpha) const {
  return options_.penalty == Penalty::nuclear && problem_.alpha_max() > 0 &&
         alpha > 1e-20 * problem_.alpha_max();
}

const Spectrum& Solver::spectrum() const { return spectrum_ ? *spectrum_ : subspace_->spectrum(); }

Matrix Solver::expand(const Context& context, const Matrix& coordinates) const {
  return spectrum_ ? spectrum_->expand(context, problem_, coordinates)
                   : subspace_->expand(context, coordinates);
}

Estimate Solver::estimate(const Context& context, double alpha, double tolerance, bool polish) {
  const bool nuclear = is_nuclear(alpha);
  const Stopping stopping{tolerance, options_.stopping.max_iterations};
  // From alpha_max up W is zero. At alpha_max rounding could hide that, and far above it the scaled
  // problem would underflow.
  if (nuclear && alpha >= problem_.alpha_max()) alpha = 2 * problem_.alpha_max();
  const double negligible = nuclear ? 1e-12 * problem_.alpha_max() : 1e-14 * problem_.trace();
  if (!is_spectral() && alpha > negligible) {
    if (!subspace_) subspace_.emplace(context, problem_, seed_);
    Estimate found =
        subspace_->solve(context, nuclear ? Penalty::nuclear : Penalty::ridge, alpha, stopping);
    if (found.gaps.back() <= tolerance || std::ssize(found.gaps) >= stopping.max_iterations) {
      return found;
    }
  }
  const Spectrum& spectrum = diagonalise(context);
  if (!nuclear) return ridge_estimate(spectrum, options_.penalty == Penalty::nuclear ? 0 : alpha);
  if (directions_.size() == 0 && seed_.size() > 0 && seed_.cols() <= problem_.dimension()) {
    directions_ = eigenpairs(context, gram(context, seed_)).vectors;
  }
  Estimate found = newton(context, spectrum, alpha, {stopping, polish}, directions_);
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
                    spectrum_ ? spectral_route_ : "subspace"};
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

std::optional<Solution> Solver::solve_by_cholesky(const Context& context, double alpha) const {
  const ShiftedInverse inverse(context, problem_, alpha);
  if (!inverse.is_faithful()) return std::nullopt;
  Solution solution{{}, alpha, problem_.outputs(), alpha, {}, {}, "cholesky"};
  if (problem_.is_dual()) {
    solution.weights =
        problem_.from_rows(context, inverse.solve_system(context, problem_.targets()));
    return solution;
  }
  solution.weights = inverse.apply(context, problem_.cross());
  if (!inverse.is_single()) return solution;
  CgResult refined = conjugate_gradient(
      context, [&](const Matrix& x) -> Matrix { return problem_.apply(context, x) + alpha * x; },
      [&](const Matrix& x) { return inverse.apply(context, x); }, problem_.cross(),
      std::move(solution.weights), problem_.is_precise() ? 1e-14 : 1e-9, 50);
  if (!refined.converged) return std::nullopt;
  solution.weights = std::move(refined.solution);
  return solution;
}

Solution Solver::solve_by_admm(const Context& context, double alpha) const {
  AdmmResult result = admm(context, problem_, alpha, options_.mu, options_.stopping);
  const Vector& values = result.weights.values;
  const double ridge = values.size() > 0 ? alpha / (2 * values[0]) : kInfinity;
  return {std::move(result.weights.matrix), alpha, values.size(), ridge, {}, result.gaps, "admm"};
}

Solution Solver::solve(const Context& context, double alpha, Index rank) {
  const bool nuclear = is_nuclear(alpha);
  const Method method = options_.method;
  std::optional<Solution> found;
  if (problem_.alpha_max() == 0 || (nuclear && alpha >= problem_.alpha_max())) {
    found = {
        Matrix::Zero(problem_.width(), problem_.outputs()), alpha, 0, kInfinity, {}, {}, "zero"};
  } else if (nuclear && method == Method::admm) {
    found = solve_by_admm(context, alpha);
  } else if (options_.penalty != Penalty::nuclear && spectral_route_ != "svd" &&
             (method == Method::cholesky ||
              (method == Method::automatic && !spectrum_ && alpha > 0))) {
    subspace_.reset();
    found = solve_by_cholesky(context, alpha);
  }
  if (!found) {
    if (!nuclear) diagonalise(context);
    // A margin, since the certificate below is computed in another basis.
    const double tolerance = 0.9 * options_.stopping.tolerance;
    found = finish(context, alpha, estimate(context, alpha, tolerance, is_worth_polishing()));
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
