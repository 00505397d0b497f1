// A solution in an eigenbasis. Under every penalty it is a ridge fit, with a strength of its own
// along each output direction.
#pragma once

#include <vector>

#include "solver/options.hpp"
#include "system/spectrum.hpp"

namespace randnet {

// What a caller needs of an estimate, beyond its tolerance.
enum class Effort {
  rough,      // any bound on its distance from the optimum
  certified,  // the duality gap of certificate.hpp
  polished,   // that and, where it is cheap, the few more steps to the limit of float64
};

struct Estimate {
  Matrix coordinates;                // W in the eigenbasis, k x q
  Matrix directions;                 // orthonormal columns; empty when all ridges are equal
  Vector ridges;                     // ascending; infinite along the directions in which W is zero
  std::vector<double> duality_gaps;  // after each iteration

  // An upper bound on the rank of W.
  [[nodiscard]] Index active() const { return (ridges.array() < kInfinity).count(); }
};

// Tikhonov's solution; alpha = 0 gives the pseudoinverse.
Estimate ridge_estimate(const Spectrum& spectrum, double alpha);
// The coordinates of that solution, with an alpha for each of the leading outputs.
Matrix ridge_for_each(const Spectrum& spectrum, const RowVector& alphas);
// Zeroes the coordinates that neither G nor the ridge determines, as the pseudoinverse does.
void drop_unresolved(const Spectrum& spectrum, Estimate& estimate);

}  // namespace randnet
