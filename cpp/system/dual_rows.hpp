// The matrix H of a problem with fewer rows than features, and K = H H'.
//
// Under an integer precision, H is the moments' rows, each rounded with its own step in each run of
// columns, and then centred again. K is exact for that H, so a certificate made from H holds for a
// solution made from K. The rounded rows are not stored; each product rounds them again.
#pragma once

#include "moments/moments.hpp"

namespace randnet {

class DualRows {
 public:
  // H is the rows times the roots of their weights: centred, or else with their mean added back.
  // The moments must outlive this.
  DualRows(const Context& context, const Moments& moments, bool centred, Precision precision);

  [[nodiscard]] const Symmetric& gram() const { return gram_; }
  // The sum of squares of each column, before any rounding.
  [[nodiscard]] const Vector& column_squares() const { return column_squares_; }
  // The rounding errors of K, as Moments defines them for G.
  [[nodiscard]] double rounding() const { return rounding_; }
  [[nodiscard]] double residue() const { return residue_; }

  [[nodiscard]] Matrix times(const Context& context, const Matrix& weights) const;           // H W
  [[nodiscard]] Matrix transposed_times(const Context& context, const Matrix& duals) const;  // H'A
  [[nodiscard]] Matrix dense() const;

  // Forms K again in float64 if it was summed in float32, and says whether it did.
  bool refine(const Context& context);

 private:
  // Part of H, without weights or the second centring. Its columns lie within one run.
  View<const double> read(Index top, Index rows, Index left, Index cols, RowMatrix& scratch) const;
  [[nodiscard]] RowMatrixOf<float> read_floats(Index top, Index rows, Index left, Index cols) const;
  [[nodiscard]] Matrix centre_again(const Matrix& columns) const;
  void form_gram(const Context& context);
  void add_rounded_run(const Context& context, Index left, Index cols);
  void weigh_gram(const Context& context);

  const RowMatrix& features_;
  RowVector shift_;  // empty if the rows are centred
  Vector roots_;
  Precision precision_;
  Vector column_squares_;
  MatrixOf<float> per_unit_;  // 1 / the rounding step, for each row and run
  Symmetric gram_;
  double rounding_ = 0, residue_ = 0;
};

}  // namespace randnet
