// With hundreds of outputs, rotating the output directions is nearly all the work of a nuclear or a
// rank penalty. But they hardly move along a path. Held at those of one ridge fit, they make every
// solution a ridge fit with its own strength along each, which gives a path its errors to about a
// per cent down to its best alpha, and the final solve its start.
//
// There are at most as many directions as G has eigenvalues, so a larger q needs no q x q matrix.
#pragma once

#include "solver/estimate.hpp"

namespace randnet {

// From this many outputs on, decompositions of q columns are avoided.
inline constexpr Index kManyOutputs = 129;

// The ridge at which to fix the directions, for a problem of so many rows. A factor of ten in it
// hardly moves them.
double ridge_for_directions(const Spectrum& spectrum, double rows);

class FixedDirections {
 public:
  // V, the eigenvectors of C'W for this ridge, strongest first. `spectrum` must outlive this. If q
  // is at most the number of eigenvalues, V is found from C less `unseen`, the part that held-out
  // rows add.
  FixedDirections(const Context& context, const Spectrum& spectrum, double ridge,
                  const Matrix& unseen = {});

  // The problem for W V. It has no eigenvectors.
  [[nodiscard]] const Spectrum& rotated() const { return rotated_; }
  [[nodiscard]] Index count() const { return rotated_.cross.cols(); }

  // `rows` V, for rows of q outputs.
  [[nodiscard]] Matrix rotate(const Context& context, View<const double> rows) const;
  // V `mixtures`, whose missing last rows count as zero.
  [[nodiscard]] Matrix in_outputs(const Context& context, View<const double> mixtures) const;

  // The best ridge along each direction, without the trailing directions along which W is zero. A
  // rank penalty gives those of its ridge solution.
  [[nodiscard]] Vector ridges(const Context& context, Penalty penalty, double alpha) const;
  // The leading columns of W V, with these ridges.
  [[nodiscard]] Matrix coordinates(const Vector& ridges) const;

 private:
  const Matrix& cross_;
  bool is_implicit_;  // whether V is C' times `vectors_`, and not `vectors_` itself
  Matrix vectors_;
  Spectrum rotated_;
};

}  // namespace randnet
