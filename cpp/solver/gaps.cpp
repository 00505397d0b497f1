#include "solver/gaps.hpp"

#include "solver/newton.hpp"
#include "support/products.hpp"

namespace randnet {
namespace {

RowVector column_dots(const Matrix& a, const Matrix& b) {
  return a.cwiseProduct(b).colwise().sum();
}

// Zero where the divisor is not positive.
RowVector shares_of(const RowVector& parts, const RowVector& wholes) {
  return (wholes.array() > 0).select(parts.cwiseQuotient(wholes), 0);
}

}  // namespace

GapSolver::GapSolver(const Context& context, const Solver& filled, GapRows rows)
    : filled_(filled),
      features_(std::move(rows.features)),
      roots_(rows.weights.cwiseSqrt()),
      missing_(std::move(rows.missing)),
      changes_(Matrix::Zero(missing_.rows(), missing_.cols())) {
  const Problem& problem = filled.problem();
  features_.array().colwise() *= roots_.array();
  const Matrix gaps = roots_.asDiagonal() * missing_;
  fills_ = gaps * (rows.fill - problem.target_origin()).asDiagonal();
  lacking_ = multiply(context, features_.transpose(), gaps);
  const double weight = problem.moments().weight;
  known_weights_ = weight - gaps.colwise().squaredNorm().array();
  known_weights_ = (known_weights_.array() > 1e-12 * weight).select(known_weights_, 0);
}

GapSolver::State GapSolver::at(const Context& context, const Strength& strength,
                               const Matrix& changes) {
  const Problem& problem = filled_.problem();
  const Spectrum& whole = filled_.spectrum();
  const double weight = problem.moments().weight;
  State state;
  state.shift =
      multiply(context, roots_.transpose(), changes) * (problem.has_intercept() ? 1 / weight : 0);
  state.energies = problem.energies() + column_dots(changes, 2 * fills_ + changes) -
                   weight * state.shift.cwiseAbs2();
  Spectrum spectrum{whole.values, whole.cross + multiply(context, features_.transpose(), changes),
                    state.energies.sum(), whole.cutoff};
  if (!is_nuclear()) {
    state.estimate = ridge_estimate(spectrum, strength.alpha);
    if (strength.each.size() > 0) {
      state.estimate.coordinates = ridge_for_each(spectrum, strength.each);
    }
  } else if (strength.alpha >= 2 * spectrum.cross.norm()) {
    state.estimate = ridge_estimate(spectrum, kInfinity);
  } else {
    state.estimate = newton(context, spectrum, strength.alpha, {{1e-12, 100}}, directions_);
    directions_ = state.estimate.directions;
  }
  state.cross = std::move(spectrum.cross);
  const Matrix scores =
      multiply(context, features_, state.estimate.coordinates) + roots_.lazyProduct(state.shift);
  state.slope = missing_.cwiseProduct(fills_ + changes - scores);
  return state;
}

GapSolver::Found GapSolver::judge(const Context& context, const Strength& strength,
                                  const State& state, RowVector& losses) const {
  const Problem& problem = filled_.problem();
  const Matrix& weights = state.estimate.coordinates;
  const RowVector lift = shares_of(-multiply(context, roots_.transpose(), state.slope),
                                   known_weights_ * (problem.has_intercept() ? 1 : 0));
  Matrix residual = state.cross - filled_.spectrum().values.asDiagonal() * weights;
  losses = (state.energies - column_dots(state.cross + residual, weights) -
            state.slope.colwise().squaredNorm() - known_weights_.cwiseProduct(lift.cwiseAbs2()))
               .cwiseMax(0);
  residual += lacking_ * lift.asDiagonal() - multiply(context, features_.transpose(), state.slope);
  const RowVector alphas = strength.each.size() > 0
                               ? strength.each
                               : RowVector::Constant(weights.cols(), strength.alpha);
  return {state.estimate, state.shift + lift,
          is_nuclear() ? certify(context, problem, Penalty::nuclear, strength.alpha, weights,
                                 residual, {losses.sum()})
                       : certify_each(problem, alphas, weights, residual, losses)};
}

GapSolver::Found GapSolver::estimate(const Context& context, const Strength& strength,
                                     Effort effort) {
  const Stopping& stopping = filled_.options().stopping;
  // Ridge's outputs are separate problems, and its gap is the square of its error.
  const auto dots = [&](const Matrix& a, const Matrix& b) -> RowVector {
    return is_nuclear() ? RowVector::Constant(a.cols(), dot(a, b)) : column_dots(a, b);
  };
  const double tolerance = stopping.tolerance * (is_nuclear() ? 1 : 1e-6);
  State state = at(context, strength, changes_);
  Matrix direction = -state.slope;
  std::vector<double> gaps;
  while (true) {
    RowVector losses;
    Found found = judge(context, strength, state, losses);
    gaps.push_back(found.certificate.gap);
    const RowVector squares = dots(state.slope, state.slope);
    if (is_nuclear()) losses.setConstant(losses.sum());
    const double negligible = effort == Effort::rough ? 1e-7 : 1e-26;
    if (gaps.back() <= tolerance || (squares.array() <= negligible * losses.array()).all() ||
        std::ssize(gaps) >= stopping.max_iterations) {
      found.estimate.gaps = std::move(gaps);
      return found;
    }
    context.check_interrupt();
    // The secant step is exact for ridge.
    const Matrix ahead = at(context, strength, changes_ + direction).slope;
    const RowVector lengths =
        shares_of(-dots(state.slope, direction), dots(ahead - state.slope, direction));
    changes_ += direction * lengths.cwiseMax(-1e4).cwiseMin(1e4).asDiagonal();
    const Matrix before = std::exchange(state, at(context, strength, changes_)).slope;
    const RowVector kept = shares_of(dots(state.slope, state.slope - before), squares).cwiseMax(0);
    direction = direction * kept.asDiagonal() - state.slope;
  }
}

Solution GapSolver::solve(const Context& context, const Strength& strength) {
  const Found found = estimate(context, strength, Effort::certified);
  Solution solution = filled_.finish(context, strength.alpha, found.estimate);
  solution.certificate = found.certificate;
  solution.alphas = strength.each;
  solution.shift = found.shift;
  return solution;
}

}  // namespace randnet
