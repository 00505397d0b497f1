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

Matrix Validator::errors_by_output(const Context& /*context*/, std::span<const double> /*alphas*/) {
  throw std::logic_error("This validator cannot tell the outputs apart.");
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
          std::sqrt(fixed.turned().loss(kept)),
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

std::vector<Index> evenly_thinned(Index count, Index most) {
  std::vector<Index> places(std::min(count, most));
  for (Index k = 0; k < std::ssize(places); ++k) places[k] = k * count / std::ssize(places);
  return places;
}

std::vector<Index> evenly_thinned(const std::vector<Index>& rows, Index most) {
  return picked(rows, evenly_thinned(std::ssize(rows), most));
}

std::vector<Index> picked(const std::vector<Index>& rows, const std::vector<Index>& places) {
  std::vector<Index> found(places.size());
  std::ranges::transform(places, found.begin(), [&](Index place) { return rows[place]; });
  return found;
}

HeldOut held_rows(const Context& context, const Trial& trial, std::vector<Index> rows) {
  const Dataset data = trial.data.select(rows);
  std::vector<std::uint64_t> keys = row_keys(context, data);
  std::ranges::sort(keys);
  HeldOut held{RowMatrix(data.rows(), data.targets.cols()), data.read_targets(),
               data.read_weights(), std::ranges::unique(keys).begin() - keys.begin()};
  if (data.missing) held.missing = data.read_missing();
  if (trial.emphasis.size() > 0) held.emphasise(trial.emphasis(rows));
  held.rows = std::move(rows);
  return held;
}

HeldOut score_rows(const Context& context, const Problem& trained, const Problem& whole,
                   const Matrix& weights, const Trial& trial, std::vector<Index> rows) {
  const Matrix shift = multiply(context, trained.feature_origin(), weights);
  const RowVector intercept = whole.target_origin() - shift;
  HeldOut held = held_rows(context, trial, std::move(rows));
  predict(context, trial.features.for_moments(), trial.data.inputs.select(held.rows),
          {weights, Matrix(), intercept}, held.scores);
  return held;
}

HeldOut joined(const std::vector<HeldOut>& parts) {
  HeldOut all;
  for (const HeldOut& part : parts) {
    all.rows.insert(all.rows.end(), part.rows.begin(), part.rows.end());
    all.distinct_rows += part.distinct_rows;
  }
  const auto stack = [&]<class Block>(Block HeldOut::* member) {
    (all.*member).resize(std::ssize(all.rows), (parts.front().*member).cols());
    for (Index first = 0; const HeldOut& part : parts) {
      (all.*member).middleRows(first, (part.*member).rows()) = part.*member;
      first += std::ssize(part.rows);
    }
  };
  stack(&HeldOut::scores);
  stack(&HeldOut::targets);
  stack(&HeldOut::missing);
  stack(&HeldOut::weights);
  return all;
}

}  // namespace randnet
