#include "solver/spectrum.hpp"

#include <algorithm>
#include <cmath>

#include "support/decompositions.hpp"

namespace randnet {
namespace {

constexpr double kLeastEigenvalue = 1e-200;

Spectrum diagonalise(const Context& context, Matrix symmetric, double energy) {
  Eigenpairs pairs = eigenpairs(context, std::move(symmetric));
  const auto size = static_cast<double>(pairs.values.size());
  const double noise = std::max(kEpsilon * pairs.values[0], kLeastEigenvalue);
  // A negative eigenvalue shows how much rounding G has really taken.
  const double cutoff =
      std::max(noise * std::max(8.0, std::sqrt(size)), -2 * pairs.values.minCoeff());
  // Tiny ones are kept, not dropped: their part of C still counts in the certificate.
  return {pairs.values.cwiseMax(std::max(noise, -pairs.values.minCoeff())),
          {},
          energy,
          cutoff,
          std::move(pairs.vectors)};
}

// In the null space of G, C is rounding alone, which a weak ridge would magnify into weights.
void drop_rounding_in_null_space(Spectrum& spectrum) {
  const RowVector noise = 8 * kEpsilon * spectrum.cross.colwise().norm();
  for (Index k = spectrum.resolved(); k < spectrum.values.size(); ++k) {
    auto row = spectrum.cross.row(k);
    if ((row.array().abs() <= noise.array()).all()) row.setZero();
  }
}

}  // namespace

double Spectrum::loss(const Matrix& coordinates) const {
  const Matrix slope = values.asDiagonal() * coordinates - 2 * cross.leftCols(coordinates.cols());
  return std::max(energy + dot(slope, coordinates), 0.0);
}

Matrix Spectrum::unknowns(const Context& context, const Matrix& coordinates) const {
  if (!of_rows) return multiply(context, vectors, coordinates);
  const Matrix scaled = values.cwiseSqrt().cwiseInverse().asDiagonal() * coordinates;
  return multiply(context, vectors, scaled);
}

Spectrum eigen_spectrum(const Context& context, Matrix gram, const Matrix& cross, double energy) {
  Spectrum spectrum = diagonalise(context, std::move(gram), energy);
  spectrum.cross = multiply(context, spectrum.vectors.transpose(), cross);
  return spectrum;
}

Spectrum system_spectrum(const Context& context, const Problem& problem, Matrix system,
                         const Matrix& right_sides) {
  Spectrum spectrum = eigen_spectrum(context, std::move(system), right_sides, problem.energy());
  spectrum.cutoff = std::max(spectrum.cutoff, problem.residue());
  if (!problem.is_dual()) {
    drop_rounding_in_null_space(spectrum);
    return spectrum;
  }
  spectrum.cross = spectrum.values.cwiseSqrt().asDiagonal() * spectrum.cross;
  // Copies of a row leave eigenvalues that are pure rounding, under targets that are not.
  spectrum.cross.bottomRows(spectrum.values.size() - spectrum.resolved()).setZero();
  spectrum.of_rows = true;
  return spectrum;
}

Spectrum svd_spectrum(const Context& context, const Problem& problem, const Matrix& features,
                      const Matrix& targets) {
  Svd parts = svd(context, features);
  const double size = std::max(static_cast<double>(problem.width()), 64.0);
  const double least = kEpsilon * size * parts.values[0];
  return {parts.values.cwiseAbs2().cwiseMax(std::max(1e-4 * least * least, kLeastEigenvalue)),
          parts.values.asDiagonal() * multiply(context, parts.left.transpose(), targets),
          problem.energy(), std::max(least * least, kLeastEigenvalue), std::move(parts.right)};
}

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
