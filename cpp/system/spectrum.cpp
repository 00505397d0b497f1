#include "system/spectrum.hpp"

#include <algorithm>
#include <cmath>

#include "support/decompositions.hpp"

namespace randnet {
namespace {

Spectrum diagonalise(const Context& context, Matrix symmetric, double total_squares) {
  Eigenpairs pairs = eigenpairs(context, std::move(symmetric));
  const auto size = static_cast<double>(pairs.values.size());
  const double noise = std::max(kEpsilon * pairs.values[0], kLeastEigenvalue);
  // A negative eigenvalue shows how large the rounding error of G really is.
  const double cutoff =
      std::max(noise * std::max(8.0, std::sqrt(size)), -2 * pairs.values.minCoeff());
  // Tiny ones are kept, not dropped: their part of C still counts in the certificate.
  return {pairs.values.cwiseMax(std::max(noise, -pairs.values.minCoeff())),
          {},
          total_squares,
          cutoff,
          std::move(pairs.vectors)};
}

}  // namespace

double Spectrum::loss(const Matrix& coordinates) const {
  const Matrix slope = values.asDiagonal() * coordinates - 2 * cross.leftCols(coordinates.cols());
  return std::max(total_squares + dot(slope, coordinates), 0.0);
}

Matrix Spectrum::unknowns(const Context& context, const Matrix& coordinates) const {
  if (!of_rows) return multiply(context, vectors, coordinates);
  const Matrix scaled = values.cwiseSqrt().cwiseInverse().asDiagonal() * coordinates;
  return multiply(context, vectors, scaled);
}

Spectrum eigen_spectrum(const Context& context, Matrix gram, const Matrix& cross,
                        double total_squares) {
  Spectrum spectrum = diagonalise(context, std::move(gram), total_squares);
  spectrum.cross = multiply(context, spectrum.vectors.transpose(), cross);
  return spectrum;
}

}  // namespace randnet
