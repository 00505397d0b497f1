#include "solver/certificate.hpp"

#include <algorithm>
#include <cmath>

#include "support/decompositions.hpp"

namespace randnet {
namespace {

double loss_at(const Problem& problem, const Matrix& weights, const Matrix& residual) {
  return std::max(problem.energy() - dot(problem.cross(), weights) - dot(residual, weights), 0.0);
}

// How much of a computed R may be rounding.
double residual_noise(const Problem& problem, const Matrix& weights) {
  const double residue = problem.is_precise() ? problem.residue() : 0;
  return 4 * kEpsilon * problem.alpha_max() +
         (4 * kEpsilon * problem.trace() + residue) * weights.norm();
}

double relative_gap(const Problem& problem, const Matrix& weights, double gap, double objective) {
  const double floor = 16 * kEpsilon * (problem.energy() + problem.trace() * weights.squaredNorm());
  return std::abs(gap) <= floor ? 0 : (std::abs(gap) - floor) / std::max(objective, floor);
}

}  // namespace

Certificate certify(const Context& context, const Problem& problem, Penalty penalty, double alpha,
                    const Matrix& weights, const Matrix& residual) {
  const double loss = loss_at(problem, weights, residual);
  const double noise = residual_noise(problem, weights);
  if (penalty == Penalty::nuclear && alpha > 0) {
    const double cost = alpha * singular_values(context, weights).sum();
    const double pull = spectral_norm(context, residual);
    const double s = pull <= std::max(alpha / 2, noise) ? 1 : alpha / 2 / pull;
    const double gap = (1 - s) * (1 - s) * loss + cost - 2 * s * dot(residual, weights);
    return {loss, relative_gap(problem, weights, gap, loss + cost)};
  }
  // Below the resolution of G's eigenvalues a ridge means nothing more.
  const double curvature = std::max({alpha, kEpsilon * problem.trace(), 1e-300});
  const double slope = std::max((residual - alpha * weights).norm() - noise, 0.0);
  const double objective = loss + alpha * weights.squaredNorm();
  const double gap = std::min(slope * slope / curvature, objective);
  return {loss, relative_gap(problem, weights, gap, objective)};
}

Certificate certify_radius(const Context& context, const Problem& problem, double radius,
                           const Matrix& weights, const Matrix& residual) {
  const double loss = loss_at(problem, weights, residual);
  const double gap = 2 * (radius * spectral_norm(context, residual) - dot(residual, weights));
  return {loss, relative_gap(problem, weights, gap, loss)};
}

}  // namespace randnet
