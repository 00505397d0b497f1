// Ridge and nuclear-norm solutions for a G too large to diagonalise.
//
// The problem is solved exactly within a small orthonormal basis. The part of the residual C - G W
// outside the basis then goes through (G + shift I)^-1 and joins it. With the shift near the ridge
// that the solution amounts to, a few rounds suffice, and one basis serves a range of alphas.
//
// In the dual the same steps run on H H' and T, so they never read H. The basis then holds the A of
// W = H'A.
#pragma once

#include <array>
#include <deque>
#include <memory>

#include "solver/estimate.hpp"
#include "system/shifted_inverse.hpp"

namespace randnet {

class Subspace {
 public:
  // `seed` is a nearby W, or is empty. `inverse` is that of a nearby system, or is null; the
  // subspace replaces it when another would pay. It and the system must outlive the subspace, and C
  // is not zero.
  Subspace(const Context& context, const System& system, const Matrix& seed,
           std::shared_ptr<const ShiftedInverse>& inverse);

  // The estimate is in the basis of spectrum(), until the next solve.
  Estimate solve(const Context& context, Penalty penalty, double alpha, const Stopping& stopping,
                 Effort effort);

  [[nodiscard]] const Spectrum& spectrum() const { return spectrum_; }
  // As in Spectrum, but in the whole space.
  [[nodiscard]] Matrix unknowns(const Context& context, const Matrix& coordinates) const;

 private:
  bool extend(const Context& context, Matrix vectors);
  void diagonalise(const Context& context);
  void restart(const Context& context, Matrix kept);
  [[nodiscard]] double gap_in_dual(const Context& context, Penalty penalty, double alpha,
                                   const Estimate& estimate, const Matrix& outer_residual,
                                   double certify_below) const;
  [[nodiscard]] double best_shift(double ridge, double previous_ridge) const;
  void choose_shift(const Context& context, const Estimate& estimate, int round);

  const System& system_;
  Matrix basis_;      // B, m x k
  Matrix image_;      // G B
  Matrix projected_;  // B'G B
  Matrix sides_;      // B'C
  Spectrum spectrum_;
  Matrix directions_;          // of the last estimate
  std::deque<Matrix> recent_;  // the last few solutions, as B'W
  std::shared_ptr<const ShiftedInverse>& inverse_;
  // The ratio of successive duality gaps in the last round without the preconditioner, and with it.
  std::array<double, 2> progress_{};
  int solves_ = 0;
  int rounds_with_shift_ = 0;
  double ridge_ = 0;  // the equivalent ridge of the last round
  bool seeded_;
};

}  // namespace randnet
