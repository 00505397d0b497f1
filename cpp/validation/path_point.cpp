#include "validation/path_point.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "solver/reduced_rank.hpp"

namespace randnet {

Estimate path_estimate(const Context& context, PathSolver& solver, double alpha, double leeway) {
  return solver.estimate(context, alpha, std::max(solver.is_spectral() ? 1e-4 : 1e-3, leeway));
}

PathPoint describe(const Context& context, const PathSolver& solver, double alpha,
                   const Estimate& estimate, Index rank) {
  const Spectrum& spectrum = solver.spectrum();
  Matrix coordinates = estimate.coordinates;
  Index limit = estimate.active();
  if (solver.options().penalty == Penalty::rank) {
    const Matrix directions = rank_directions(context, spectrum.cross, coordinates);
    coordinates = reduce_rank(context, coordinates, directions, rank);
    limit = rank;
  }
  const double residual_norm = std::sqrt(spectrum.loss(coordinates));
  if (estimate.directions.size() > 0) {
    coordinates = multiply(context, coordinates, estimate.directions.leftCols(limit));
  }
  const Vector values = singular_values(context, coordinates);
  const System& system = solver.system();
  limit = std::min(limit, numerical_rank(values, system.width(), system.outputs()));
  return {alpha,
          std::numeric_limits<double>::quiet_NaN(),
          limit,
          residual_norm,
          values.sum(),
          estimate.ridges[0],
          values.head(limit)};
}

PathPoint describe(const Context& context, const FixedDirections& fixed, Penalty penalty,
                   double alpha, Index rank, double share) {
  // Beyond this, an eigenproblem for each alpha would outweigh the fit. The lengths of the columns
  // then stand in for the singular values.
  constexpr Index kMostDecomposed = 512;
  const Vector ridges = fixed.ridges(context, penalty, share * alpha);
  const Matrix kept = fixed.coordinates(ridges.head(std::min(rank, ridges.size())));
  Vector values = kept.cols() <= kMostDecomposed ? rough_singular_values(context, kept)
                                                 : Vector(kept.colwise().norm());
  std::ranges::sort(values, std::greater());
  const Index count = (values.array() > 1e-7 * values[0]).count();
  return {alpha,
          std::numeric_limits<double>::quiet_NaN(),
          count,
          std::sqrt(fixed.rotated().loss(kept)),
          values.sum(),
          ridges.minCoeff(),
          values.head(count)};
}

Index choose_rank(const Vector& errors, std::optional<Index> rank) {
  if (rank) return std::min(*rank, errors.size());
  // Past the true rank, errors differ only by rounding.
  const double good = errors.minCoeff() + 1e-12 * errors.maxCoeff();
  const auto best = std::find_if(errors.begin(), errors.end(), [&](double e) { return e <= good; });
  return std::min<Index>(best - errors.begin() + 1, errors.size());
}

}  // namespace randnet
