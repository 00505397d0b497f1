#include "solver/admm.hpp"

#include <algorithm>
#include <cmath>

#include "solver/certificate.hpp"
#include "solver/conjugate_gradient.hpp"
#include "support/decompositions.hpp"
#include "system/shifted_inverse.hpp"

namespace randnet {
namespace {

constexpr double kRelaxation = 1.7;
constexpr int kBalanceEvery = 5;
// Convergence is proved only for a mu that settles.
constexpr int kMostChanges = 40;

// About the ridge equivalent to the nuclear penalty at the solution, which is proportional to
// alpha.
double first_mu(const Context& context, const System& system, double alpha) {
  const auto dimension = static_cast<double>(system.dimension());
  return system.trace() / std::sqrt(10 * dimension) * alpha / system.alpha_max(context);
}

// The factor on mu that evens out the relative residuals, or 1 if they are close enough.
double rebalance(const Matrix& w, const Matrix& y, const Matrix& previous_y, const Matrix& b) {
  const double primal = (w - y).norm() / std::max(w.norm(), y.norm());
  const double dual = (y - previous_y).norm() / b.norm();
  const double factor = std::clamp(std::sqrt(primal / dual), 0.1, 10.0);
  return factor > 1.5 || factor < 1 / 1.5 ? factor : 1;
}

}  // namespace

Shrunk shrink(const Context& context, const Matrix& matrix, double threshold) {
  const Svd parts = svd(context, matrix);
  const Index rank = (parts.values.array() > threshold).count();
  Vector values = parts.values.head(rank).array() - threshold;
  const Matrix left = parts.left.leftCols(rank) * values.asDiagonal();
  return {multiply(context, left, parts.right.leftCols(rank).transpose()), std::move(values)};
}

AdmmResult admm(const Context& context, const System& system, double alpha,
                std::optional<double> fixed_mu, const Stopping& stopping) {
  const double least_mu = 1e-12 * system.trace();
  double mu = fixed_mu.value_or(std::max(first_mu(context, system, alpha), least_mu));
  const double relaxation = fixed_mu ? 1 : kRelaxation;
  // The preconditioner changes how fast each step is solved, not its result.
  const auto digits = system.is_dual() ? ShiftedInverse::Digits::all
                                       : ShiftedInverse::Digits::enough_to_precondition;
  std::optional<ShiftedInverse> inverse(std::in_place, context, system, mu, digits);
  const Operator shifted = [&](const Matrix& x) -> Matrix {
    return system.apply(context, x) + mu * x;
  };
  const Operator precondition = [&](const Matrix& x) -> Matrix {
    if (!system.is_dual()) return inverse->apply(context, x);
    // (H'H + s I)^-1 = (I - H' (H H' + s I)^-1 H) / s, which cancels and so needs all the digits.
    const Matrix duals = inverse->apply(context, system.from_weights(context, x));
    return (x - system.to_weights(context, duals)) / inverse->shift();
  };

  Matrix w = Matrix::Zero(system.width(), system.outputs());
  Matrix b = w;
  AdmmResult result{{w, {}}, {}};
  const Matrix& y = result.weights.matrix;
  for (int iteration = 1, changes = 0; iteration <= stopping.max_iterations; ++iteration) {
    const Matrix right_sides = system.cross() + mu * (y - b);
    w = conjugate_gradient(context, shifted, precondition, right_sides, w, 1e-13, 100).solution;
    const Matrix previous_y = y;
    b += relaxation * w + (1 - relaxation) * y;
    result.weights = shrink(context, b, alpha / (2 * mu));
    b -= y;

    const Matrix residual = system.residual(context, y);
    result.duality_gaps.push_back(
        certify(context, system, Penalty::nuclear, alpha, y, residual).duality_gap);
    if (result.duality_gaps.back() <= stopping.tolerance) break;
    context.report("ADMM", iteration, stopping.max_iterations);

    if (fixed_mu || iteration % kBalanceEvery != 0 || changes == kMostChanges) continue;
    const double factor = std::max(rebalance(w, y, previous_y, b), least_mu / mu);
    if (factor == 1) continue;
    mu *= factor;
    b /= factor;
    inverse.emplace(context, system, mu, digits);
    ++changes;
  }
  return result;
}

}  // namespace randnet
