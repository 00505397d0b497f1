#include "search/lcurve.hpp"

#include <cmath>

namespace randnet {

Path norm_path(const Context& context, PathSolver& solver, Index rank) {
  const Index per_decade = solver.is_spectral() ? 8 : 4;
  const AlphaGrid grid(context, solver, per_decade);
  Path path;
  while (!has_stopped_changing(path, per_decade)) {
    const double alpha = grid.alphas(std::ssize(path), 1).front();
    const Estimate estimate = solver.estimate(context, alpha, solver.is_spectral() ? 1e-8 : 1e-5);
    if (!grid.append(path, {describe(context, solver, alpha, estimate, rank)})) break;
    context.report("alphas", std::ssize(path), 0);
  }
  return path;
}

std::optional<PathPoint> lcurve_corner(const Path& path) {
  // Points crowd together towards least squares, where their curvature would be rounding.
  constexpr double kLeastStep = 0.01;
  constexpr double kLeastRise = 0.25;
  std::vector<const PathPoint*> kept;
  std::vector<Eigen::Vector2d> curve;
  for (const PathPoint& point : path) {
    const Eigen::Vector2d at(std::log(point.residual_norm), std::log(point.nuclear_norm));
    if (!at.allFinite() || (!curve.empty() && (at - curve.back()).norm() < kLeastStep)) continue;
    // A residual this small is the rounding of the loss.
    if (point.residual_norm < kVanishedResidual * path.front().residual_norm) break;
    kept.push_back(&point);
    curve.push_back(at);
  }
  std::optional<PathPoint> corner;
  double sharpest = 0;
  for (std::size_t k = 1; k + 1 < curve.size(); ++k) {
    const Eigen::Vector2d in = curve[k] - curve[k - 1];
    const Eigen::Vector2d out = curve[k + 1] - curve[k];
    // The curvature of the circle through three points; positive for a turn from leftwards to
    // upwards.
    const double curvature =
        2 * (in.y() * out.x() - in.x() * out.y()) / (in.norm() * out.norm() * (in + out).norm());
    if (curvature > sharpest) {
      sharpest = curvature;
      corner = *kept[k];
    }
  }
  // Every curve turns a little as it ends at least squares. A true corner is followed by a clear
  // rise in the norm.
  if (corner && curve.back().y() < std::log(corner->nuclear_norm) + kLeastRise) return std::nullopt;
  return corner;
}

}  // namespace randnet
