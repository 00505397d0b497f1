// A problem in the eigenbasis of G, where a ridge solution is a division. The eigen, dual, SVD and
// subspace routes all end here.
#pragma once

#include <vector>

#include "solver/problem.hpp"

namespace randnet {

struct Spectrum {
  Vector values;      // k eigenvalues, descending and positive
  Matrix cross;       // C in the eigenbasis, k x q
  double energy = 0;  // t
  double cutoff = 0;  // eigenvalues up to here cannot be told from zero
  // The eigenvectors of G or, if `of_rows`, those of H H'.
  Matrix vectors;
  bool of_rows = false;

  [[nodiscard]] Index resolved() const { return (values.array() > cutoff).count(); }
  // Missing last columns count as zero.
  [[nodiscard]] double loss(const Matrix& coordinates) const;
  // W from its coordinates or, if `of_rows`, the A for which W = H'A.
  [[nodiscard]] Matrix unknowns(const Context& context, const Matrix& coordinates) const;
};

// How strongly W is penalised.
struct Strength {
  double alpha = 0;
  Index rank = 0;  // for a rank penalty
  RowVector each;  // if not empty, ridge's alpha for each output; `alpha` is the least

  [[nodiscard]] Strength times(double share) const { return {share * alpha, rank, share * each}; }
};

// What a caller needs of an estimate, beyond its tolerance.
enum class Effort {
  rough,      // any proof that it is near the optimum
  certified,  // the proof of certificate.hpp
  polished,   // that and, where it is cheap, the few more steps to the limit of float64
};

// Every solution here is a ridge fit with its own strength along each output direction.
struct Estimate {
  Matrix coordinates;        // W in the eigenbasis, k x q
  Matrix directions;         // orthonormal columns; empty when all ridges are equal
  Vector ridges;             // ascending; infinite along the directions in which W is zero
  std::vector<double> gaps;  // after each iteration

  // An upper limit on the rank of W.
  [[nodiscard]] Index active() const { return (ridges.array() < kInfinity).count(); }
};

Spectrum eigen_spectrum(const Context& context, Matrix gram, const Matrix& cross, double energy);
// From a problem's system and right sides, in any one orthonormal basis of all or part of the
// space.
Spectrum system_spectrum(const Context& context, const Problem& problem, Matrix system,
                         const Matrix& right_sides);

// From the SVD of any F and Y with F'F = G and F'Y = C, which resolves singular values down to eps
// times the largest, where G resolves only sqrt(eps).
Spectrum svd_spectrum(const Context& context, const Problem& problem, const Matrix& features,
                      const Matrix& targets);

// Tikhonov's solution; alpha = 0 gives the pseudoinverse.
Estimate ridge_estimate(const Spectrum& spectrum, double alpha);

// The coordinates of that with an alpha for each of the leading outputs.
Matrix ridge_for_each(const Spectrum& spectrum, const RowVector& alphas);

// Zeroes the coordinates that neither G nor the ridge determines, as the pseudoinverse does.
void drop_unresolved(const Spectrum& spectrum, Estimate& estimate);

}  // namespace randnet
