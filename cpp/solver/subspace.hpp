// Ridge and nuclear-norm solutions for a G too large to diagonalise.
//
// The problem is solved exactly within a small orthonormal basis. The part of the residual C - G W
// outside the basis then goes through (G + shift I)^-1 and joins it. With the shift near the ridge
// that the solution amounts to, a few rounds suffice, and one basis serves a range of alphas.
#pragma once

#include <deque>
#include <optional>

#include "solver/shifted_inverse.hpp"
#include "solver/spectrum.hpp"

namespace randnet {

class Subspace {
 public:
  // `seed` is a nearby W, or is empty. The problem must outlive the subspace, and C is not zero.
  Subspace(const Context& context, const Problem& problem, const Matrix& seed);

  // The estimate is in the basis of spectrum(), until the next solve.
  Estimate solve(const Context& context, Penalty penalty, double alpha, const Stopping& stopping);

  [[nodiscard]] const Spectrum& spectrum() const { return spectrum_; }
  [[nodiscard]] Matrix expand(const Context& context, const Matrix& coordinates) const;

 private:
  bool extend(const Context& context, Matrix vectors);
  void diagonalise(const Context& context);
  void restart(const Context& context, const Matrix& inner_residual);
  void choose_shift(const Context& context, const Estimate& estimate, int round);

  const Problem& problem_;
  Matrix basis_;      // B, m x k
  Matrix image_;      // G B
  Matrix projected_;  // B'G B
  Spectrum spectrum_;
  Matrix directions_;          // of the last estimate
  std::deque<Matrix> recent_;  // the last few solutions, as B'W
  std::optional<ShiftedInverse> inverse_;
  int rounds_with_shift_ = 0;
  bool seeded_;
};

}  // namespace randnet
