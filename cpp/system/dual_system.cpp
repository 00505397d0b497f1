#include "system/dual_system.hpp"

#include <utility>

#include "system/gram_system.hpp"

namespace randnet {

DualSystem::DualSystem(const Context& context, std::shared_ptr<const Moments> moments,
                       bool fit_intercept, Precision precision, bool uses_svd)
    : System(std::move(moments), fit_intercept),
      rows_(context, this->moments(), fit_intercept, precision),
      matrix_(rows_.gram()),
      uses_svd_(uses_svd) {
  const FeatureRows& held = *this->moments().rows;
  const RowVector target_mean = this->moments().target_mean - target_origin();
  targets_ = held.weights.cwiseSqrt().asDiagonal() * (held.targets.rowwise() + target_mean);
  set_sums(rows_.transposed_times(context, targets_), rows_.column_squares());
}

Spectrum DualSystem::diagonalise(const Context& context) const {
  return uses_svd_ ? svd_of(context, rows_.dense(), targets_) : System::diagonalise(context);
}

Spectrum DualSystem::spectrum_of(const Context& context, Matrix projected,
                                 const Matrix& sides) const {
  Spectrum spectrum = System::spectrum_of(context, std::move(projected), sides);
  spectrum.cross = spectrum.values.cwiseSqrt().asDiagonal() * spectrum.cross;
  // Duplicate rows give H H' eigenvalues that are pure rounding, and T need not be small along
  // their eigenvectors.
  spectrum.cross.bottomRows(spectrum.values.size() - spectrum.resolved()).setZero();
  spectrum.of_rows = true;
  return spectrum;
}

bool DualSystem::refine(const Context& context) {
  return !uses_svd_ && (rows_.refine(context) || !std::exchange(uses_svd_, true));
}

// Noise adds to the diagonal of G once for each row, and to that of H H' once for each feature.
double DualSystem::disturbance() const {
  const double ratio = static_cast<double>(width()) / static_cast<double>(dimension());
  return ratio * moments().rounding + rows_.rounding() + rows_.residue();
}

std::unique_ptr<System> system_of(const Context& context, std::shared_ptr<const Moments> moments,
                                  bool fit_intercept, Precision precision) {
  if (moments->rows) {
    return std::make_unique<DualSystem>(context, std::move(moments), fit_intercept, precision);
  }
  return std::make_unique<GramSystem>(context, std::move(moments), fit_intercept);
}

}  // namespace randnet
