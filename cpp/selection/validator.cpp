#include "selection/validator.hpp"

#include <algorithm>
#include <cmath>

#include "readout/predict.hpp"
#include "solver/reduced_rank.hpp"

namespace randnet {

void HeldOut::emphasise(const Vector& emphasis) {
  if (emphasis.size() == 0) return;
  weights.array() *= emphasis.array();
  distinct_rows = std::llround(static_cast<double>(distinct_rows) * emphasis.mean());
}

Estimate path_estimate(const Context& context, Solver& solver, double alpha) {
  return solver.estimate(context, alpha, solver.is_spectral() ? 1e-4 : 1e-3);
}

PathPoint describe(const Context& context, const Solver& solver, double alpha,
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
  const Problem& problem = solver.problem();
  limit = std::min(limit, numerical_rank(values, problem.width(), problem.outputs()));
  return {alpha,
          std::numeric_limits<double>::quiet_NaN(),
          limit,
          residual_norm,
          values.sum(),
          estimate.ridges[0],
          values.head(limit)};
}

Index choose_rank(const Vector& errors, std::optional<Index> rank) {
  if (rank) return std::min(*rank, errors.size());
  // Past the true rank, errors differ only by rounding.
  const double good = errors.minCoeff() + 1e-12 * errors.maxCoeff();
  const auto best = std::find_if(errors.begin(), errors.end(), [&](double e) { return e <= good; });
  return std::min<Index>(best - errors.begin() + 1, errors.size());
}

HeldOut score_rows(const Context& context, const Problem& trained, const Problem& whole,
                   const Matrix& weights, const Features& features, const Dataset& data) {
  const Matrix shift = multiply(context, trained.feature_origin(), weights);
  const RowVector intercept = whole.target_origin() - shift;
  HeldOut held{RowMatrix(data.rows(), weights.cols()), data.read_targets(), data.read_weights()};
  predict(context, features.for_moments(), data.inputs, {weights, Matrix(), intercept},
          held.scores);
  std::vector<std::uint64_t> keys = row_keys(context, data);
  std::sort(keys.begin(), keys.end());
  held.distinct_rows = std::unique(keys.begin(), keys.end()) - keys.begin();
  return held;
}

}  // namespace randnet
