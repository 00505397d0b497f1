#include "solver/estimate.hpp"

#include "support/buffer.hpp"

namespace randnet {

Estimate ridge_estimate(const Spectrum& spectrum, double alpha) {
  Estimate estimate;
  estimate.coordinates = spectrum.cross.array().colwise() / (spectrum.values.array() + alpha);
  estimate.ridges.setConstant(spectrum.cross.cols(), alpha);
  drop_unresolved(spectrum, estimate);
  return estimate;
}

Matrix ridge_for_each(const Spectrum& spectrum, const RowVector& alphas) {
  auto coordinates = large_matrix<Matrix>(spectrum.cross.rows(), alphas.size());
  const Index unresolved = spectrum.values.size() - spectrum.resolved();
  for (Index j = 0; j < alphas.size(); ++j) {
    coordinates.col(j) = spectrum.cross.col(j).array() / (spectrum.values.array() + alphas[j]);
    if (alphas[j] <= spectrum.cutoff) coordinates.col(j).tail(unresolved).setZero();
  }
  return coordinates;
}

void drop_unresolved(const Spectrum& spectrum, Estimate& estimate) {
  if (estimate.ridges[0] > spectrum.cutoff) return;
  estimate.coordinates.bottomRows(spectrum.values.size() - spectrum.resolved()).setZero();
}

}  // namespace randnet
