// A system in the eigenbasis of G, where a ridge solution is a division.
#pragma once

#include <vector>

#include "support/context.hpp"

namespace randnet {

inline constexpr double kLeastEigenvalue = 1e-200;

struct Spectrum {
  Vector values;  // k eigenvalues, descending and positive
  Matrix cross;   // C in the eigenbasis, k x q
  double total_squares = 0;
  double cutoff = 0;  // eigenvalues up to here cannot be told from zero
  // The eigenvectors of G or, if `of_rows`, those of H H'.
  Matrix vectors;
  bool of_rows = false;

  // How many eigenvalues are above the cutoff.
  [[nodiscard]] Index resolved() const { return (values.array() > cutoff).count(); }
  // The loss of W, given in this basis. Missing last columns count as zero.
  [[nodiscard]] double loss(const Matrix& coordinates) const;
  // The system's unknowns, from the coordinates of W.
  [[nodiscard]] Matrix unknowns(const Context& context, const Matrix& coordinates) const;
};

Spectrum eigen_spectrum(const Context& context, Matrix gram, const Matrix& cross,
                        double total_squares);

}  // namespace randnet
