#include "solver/certificate.hpp"

#include <algorithm>
#include <cmath>

#include "support/decompositions.hpp"

namespace randnet {
namespace {

double loss_at(const System& system, const Matrix& weights, const Matrix& residual) {
  return std::max(system.total_squares() - dot(system.cross(), weights) - dot(residual, weights),
                  0.0);
}

// How much of a computed R may be rounding. The sizes are those of C and of W.
double residual_noise(const System& system, double cross_norm, double size) {
  const double residue = system.is_precise() ? system.residue() : 0;
  return 8 * kEpsilon * cross_norm + (4 * kEpsilon * system.trace() + residue) * size;
}

double gap_floor(const System& system, double total_squares, double size) {
  return 16 * kEpsilon * (total_squares + system.trace() * size * size);
}

double relative_gap(double gap, double objective, double floor) {
  return std::abs(gap) <= floor ? 0 : (std::abs(gap) - floor) / std::max(objective, floor);
}

double ridge_gap(const System& system, double alpha, const Eigen::Ref<const Matrix>& weights,
                 const Eigen::Ref<const Matrix>& residual, double loss, double total_squares,
                 double cross_norm) {
  const double size = weights.norm();
  // A ridge below the resolution of G's eigenvalues acts like one at that resolution.
  const double curvature = std::max({alpha, kEpsilon * system.trace(), 1e-300});
  const double slope =
      std::max((residual - alpha * weights).norm() - residual_noise(system, cross_norm, size), 0.0);
  const double objective = loss + alpha * size * size;
  return relative_gap(std::min(slope * slope / curvature, objective), objective,
                      gap_floor(system, total_squares, size));
}

}  // namespace

Certificate certify(const Context& context, const System& system, Penalty penalty, double alpha,
                    const Matrix& weights, const Matrix& residual, const Known& known) {
  const double loss = known.loss ? *known.loss : loss_at(system, weights, residual);
  if (penalty != Penalty::nuclear || alpha == 0) {
    return {loss, ridge_gap(system, alpha, weights, residual, loss, system.total_squares(),
                            system.cross_norm())};
  }
  const double size = weights.norm();
  const double noise = residual_noise(system, system.alpha_max(context) / 2, size);
  const double cost =
      alpha * (known.nuclear_norm ? *known.nuclear_norm : singular_values(context, weights).sum());
  const double residual_norm = spectral_norm(context, residual);
  const double s = residual_norm <= std::max(alpha / 2, noise) ? 1 : alpha / 2 / residual_norm;
  const double gap = (1 - s) * (1 - s) * loss + cost - 2 * s * dot(residual, weights);
  return {loss, relative_gap(gap, loss + cost, gap_floor(system, system.total_squares(), size))};
}

Certificate certify_each(const System& system, const RowVector& alphas, const Matrix& weights,
                         const Matrix& residual, const RowVector& losses) {
  const RowVector output_squares = system.output_squares();
  Certificate certificate{losses.sum()};
  for (Index j = 0; j < alphas.size(); ++j) {
    certificate.duality_gap =
        std::max(certificate.duality_gap,
                 ridge_gap(system, alphas[j], weights.col(j), residual.col(j), losses[j],
                           output_squares[j], system.cross().col(j).norm()));
  }
  return certificate;
}

Certificate certify_radius(const Context& context, const System& system, double radius,
                           const Matrix& weights, const Matrix& residual) {
  const double loss = loss_at(system, weights, residual);
  const double gap = 2 * (radius * spectral_norm(context, residual) - dot(residual, weights));
  return {loss, relative_gap(gap, loss, gap_floor(system, system.total_squares(), weights.norm()))};
}

}  // namespace randnet
