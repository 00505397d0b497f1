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

void GapSolver::factor(const Context& context, const Strength& strength, const Estimate& estimate) {
  const Problem& problem = filled_.problem();
  const Vector& values = filled_.spectrum().values;
  const Index size = values.size(), outputs = missing_.cols();
  if (static_cast<double>(outputs * size * size) > 2 * kMostGapFactors || estimate.active() == 0)
    return;
  const double typical = std::exp(estimate.ridges.head(estimate.active()).array().log().mean());
  whitening_.resize(size + 1, outputs);
  factors_.assign(outputs, std::nullopt);
  for (Index j = 0; j < outputs; ++j) {
    whitening_.col(j)
        << (values.array() + (strength.each.size() > 0 ? strength.each[j] : typical)).rsqrt(),
        problem.has_intercept() ? 1 / std::sqrt(problem.moments().weight) : 0;
    RowMatrix lacking(nearest_index(missing_.col(j).sum()), size + 1);
    for (Index i = 0, next = 0; i < missing_.rows(); ++i) {
      if (missing_(i, j) > 0) lacking.row(next++) << features_.row(i), roots_[i];
    }
    lacking.array().rowwise() *= whitening_.col(j).transpose().array();
    factors_[j] =
        Cholesky<double>::factor(context, Symmetric::of(-gram(context, lacking)), 1 + 1e-12);
  }
}

// By Woodbury's identity.
Matrix GapSolver::newton_step(const Context& context, const Matrix& slope) const {
  if (factors_.empty()) return -slope;
  Matrix pulls(whitening_.rows(), slope.cols());
  pulls << multiply(context, features_.transpose(), slope),
      multiply(context, roots_.transpose(), slope);
  pulls.array() *= whitening_.array();
  for (Index j = 0; const std::optional<Cholesky<double>>& own : factors_) {
    pulls.col(j) = own ? own->solve(context, pulls.col(j)) : Matrix::Zero(pulls.rows(), 1);
    ++j;
  }
  pulls.array() *= whitening_.array();
  return -slope -
         missing_.cwiseProduct(multiply(context, features_, pulls.topRows(features_.cols())) +
                               roots_.lazyProduct(pulls.bottomRows(1)));
}

GapSolver::Found GapSolver::estimate(const Context& context, const Strength& strength,
                                     Effort effort) {
  const Stopping& stopping = filled_.options().stopping;
  // Ridge's outputs are separate problems.
  const auto dots = [&](const Matrix& a, const Matrix& b) -> RowVector {
    return is_nuclear() ? RowVector::Constant(a.cols(), dot(a, b)) : column_dots(a, b);
  };
  // So many steps cost about as much as the factors. A weaker penalty will need them again.
  const Index patience = factors_.empty() ? 12 + features_.cols() / 60 : 0;
  State state = at(context, strength, changes_);
  Matrix direction, before;
  RowVector gain;
  std::vector<double> gaps;
  for (Index round = 0;; ++round) {
    RowVector losses;
    Found found = judge(context, strength, state, losses);
    gaps.push_back(found.certificate.gap);
    if (round == patience) factor(context, strength, state.estimate);
    const Matrix step = newton_step(context, state.slope);
    const RowVector last_gain = std::exchange(gain, -dots(step, state.slope));
    losses += 1e-14 * state.energies;
    if (is_nuclear()) losses.setConstant(losses.sum());
    // Ridge's gap is the square of its error, so it goes on while it gains digits.
    const bool sharpens = !is_nuclear() && effort != Effort::rough && gaps.back() > 1e-12 &&
                          (round < 3 || gaps.back() < gaps.end()[-4] / 2);
    const double negligible = effort == Effort::rough ? 1e-7 : 1e-26;
    if ((gaps.back() <= stopping.tolerance && !sharpens) ||
        (gain.array() <= negligible * losses.array()).all() ||
        round + 1 >= stopping.max_iterations) {
      found.estimate.gaps = std::move(gaps);
      return found;
    }
    if (round == 0 || round == patience) {
      direction = step;
    } else {
      const RowVector kept = shares_of(dots(step, before - state.slope), last_gain).cwiseMax(0);
      direction = step + direction * kept.asDiagonal();
    }
    context.check_interrupt();
    // The secant step is exact for ridge.
    const Matrix ahead = at(context, strength, changes_ + direction).slope;
    const RowVector lengths =
        shares_of(-dots(state.slope, direction), dots(ahead - state.slope, direction));
    changes_ += direction * lengths.cwiseMax(-1e4).cwiseMin(1e4).asDiagonal();
    before = std::exchange(state, at(context, strength, changes_)).slope;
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
