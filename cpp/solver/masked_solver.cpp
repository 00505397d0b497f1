#include "solver/masked_solver.hpp"

#include <cmath>
#include <utility>

#include "solver/newton.hpp"

namespace randnet {

MaskedSolver::MaskedSolver(const Context& context, const PathSolver& imputed, IncompleteRows rows)
    : imputed_(imputed),
      masked_(context, imputed.system(), imputed.spectrum(), std::move(rows)),
      changes_(Matrix::Zero(masked_.rows(), imputed.system().outputs())) {}

MaskedSolver::Iterate MaskedSolver::iterate_at(const Context& context, const Strength& strength,
                                               const Matrix& changes) {
  Iterate at{masked_.impute(context, changes)};
  const Spectrum& spectrum = at.imputation.spectrum;
  if (!is_nuclear()) {
    at.estimate = ridge_estimate(spectrum, strength.alpha);
    if (strength.each.size() > 0) at.estimate.coordinates = ridge_for_each(spectrum, strength.each);
  } else if (strength.alpha >= 2 * spectrum.cross.norm()) {
    at.estimate = ridge_estimate(spectrum, kInfinity);
  } else {
    at.estimate = newton(context, spectrum, strength.alpha, {{1e-12, 100}}, directions_);
    directions_ = at.estimate.directions;
  }
  at.gradient = masked_.gradient(context, at.imputation, changes, at.estimate.coordinates);
  return at;
}

Certificate MaskedSolver::certificate_of(const Context& context, const Strength& strength,
                                         const Matrix& coordinates,
                                         const MaskedSystem::KnownCells& known) const {
  const System& system = imputed_.system();
  if (is_nuclear()) {
    return certify(context, system, Penalty::nuclear, strength.alpha, coordinates, known.residual,
                   {known.losses.sum()});
  }
  return certify_each(system, strength.each_or(strength.alpha, system.outputs()), coordinates,
                      known.residual, known.losses);
}

void MaskedSolver::precondition(const Context& context, const Strength& strength,
                                const Estimate& estimate) {
  if (estimate.active() == 0) return;
  const double typical = std::exp(estimate.ridges.head(estimate.active()).array().log().mean());
  masked_.factor(context, strength.each_or(typical, changes_.cols()));
}

MaskedEstimate MaskedSolver::estimate(const Context& context, const Strength& strength,
                                      Effort effort) {
  const Stopping& stopping = imputed_.options().stopping;
  // Ridge's outputs are separate problems, each with its own step lengths.
  const auto dots = [&](const Matrix& a, const Matrix& b) -> RowVector {
    return is_nuclear() ? RowVector::Constant(a.cols(), dot(a, b)) : column_dots(a, b);
  };
  // This many steps cost about as much as the factors. Once factors were needed, each weaker
  // penalty will need them too.
  const Index factor_after =
      masked_.is_factored() ? 0 : 12 + imputed_.spectrum().values.size() / 60;

  Iterate at = iterate_at(context, strength, changes_);
  Matrix direction, last_gradient;
  RowVector decrease;  // of the loss, as the step predicts it
  std::vector<double> gaps;
  for (Index round = 0;; ++round) {
    const Matrix& weights = at.estimate.coordinates;
    const auto known = masked_.known_cells(context, at.imputation, weights, at.gradient);
    const Certificate certificate = certificate_of(context, strength, weights, known);
    gaps.push_back(certificate.duality_gap);
    if (round == factor_after) precondition(context, strength, at.estimate);
    const Matrix step = masked_.step(context, at.gradient);
    const RowVector last_decrease = std::exchange(decrease, -dots(step, at.gradient));

    RowVector losses = known.losses + 1e-14 * at.imputation.output_squares;
    if (is_nuclear()) losses.setConstant(losses.sum());
    const double negligible = effort == Effort::rough ? 1e-7 : 1e-26;
    const bool has_stalled = (decrease.array() <= negligible * losses.array()).all();
    // Ridge's duality gap is quadratic in the error of W, so the iteration goes past the tolerance
    // for as long as the gap keeps falling.
    const bool gains_digits = !is_nuclear() && effort != Effort::rough && gaps.back() > 1e-12 &&
                              (round < 3 || gaps.back() < gaps.end()[-4] / 2);
    if ((gaps.back() <= stopping.tolerance && !gains_digits) || has_stalled ||
        round + 1 >= stopping.max_iterations) {
      at.estimate.duality_gaps = std::move(gaps);
      return {std::move(at.estimate), known.intercept_shift, certificate};
    }

    if (round == 0 || round == factor_after) {
      direction = step;
    } else {  // Polak and Ribiere's rule
      const RowVector kept =
          quotients(dots(step, last_gradient - at.gradient), last_decrease).cwiseMax(0);
      direction = step + direction * kept.asDiagonal();
    }
    context.check_interrupt();
    // The secant step is exact for ridge.
    const Matrix ahead = iterate_at(context, strength, changes_ + direction).gradient;
    const RowVector lengths =
        quotients(-dots(at.gradient, direction), dots(ahead - at.gradient, direction));
    changes_ += direction * lengths.cwiseMax(-1e4).cwiseMin(1e4).asDiagonal();
    last_gradient = std::exchange(at, iterate_at(context, strength, changes_)).gradient;
  }
}

Solution MaskedSolver::solve(const Context& context, const Strength& strength) {
  const MaskedEstimate found = estimate(context, strength, Effort::certified);
  Solution solution = imputed_.finish(context, strength.alpha, found.estimate);
  solution.certificate = found.certificate;
  solution.alphas = strength.each;
  solution.intercept_shift = found.intercept_shift;
  return solution;
}

}  // namespace randnet
