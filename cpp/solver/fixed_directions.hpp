// With hundreds of outputs, turning the output directions is nearly all the work of a nuclear or a
// rank penalty. But they hardly move along a path. Held at those of one ridge fit, they make every
// solution a ridge fit with its own strength along each, which gives a path its errors to about a
// per cent down to its best alpha, and the final solve its start.
//
// There are at most as many as G has eigenvalues, so no matrix here is q x q unless q is less.
#pragma once

#include "solver/estimate.hpp"

namespace randnet {

// From this many outputs on, decompositions of q columns are avoided.
inline constexpr Index kManyOutputs = 129;

// One that suits a problem of so many rows. A factor of ten in it hardly moves the directions.
double ridge_for_directions(const Spectrum& spectrum, double rows);

class FixedDirections {
 public:
  // V, the eigenvectors of C'W for this ridge, strongest first. `spectrum` must outlive this. If q
  // is at most the number of eigenvalues, V can be kept from seeing a part of C.
  FixedDirections(const Context& context, const Spectrum& spectrum, double ridge,
                  const Matrix& unseen = {});

  // The problem for W V. It has no eigenvectors.
  [[nodiscard]] const Spectrum& rotated() const { return rotated_; }
  [[nodiscard]] Index count() const { return rotated_.cross.cols(); }

  // `rows` V, for rows of q outputs.
  [[nodiscard]] Matrix turn(const Context& context, View<const double> rows) const;
  // V `mixtures`, whose missing last rows count as zero.
  [[nodiscard]] Matrix in_outputs(const Context& context, View<const double> mixtures) const;

  // The best ridge along each direction, less the last if W is zero along them. A rank penalty
  // gives those of its ridge solution.
  [[nodiscard]] Vector ridges(const Context& context, Penalty penalty, double alpha) const;
  // The leading columns of W V, with these ridges.
  [[nodiscard]] Matrix coordinates(const Vector& ridges) const;

 private:
  const Matrix& cross_;
  bool is_implicit_;  // whether V is C' times the matrix below, or else that itself
  Matrix vectors_;
  Spectrum rotated_;
};

}  // namespace randnet
