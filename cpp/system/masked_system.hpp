// A system in which some targets are missing, and do not count in the loss.
//
// Each output then has a Gram matrix of its own: the whole one, less the rows that lack it. But the
// loss over the known cells equals the loss over all cells, minimised over the imputed values, and
// for fixed imputed values the whole G serves every output. So this wraps the system of all rows
// with imputed values, and its unknowns are the changes to those values.
#pragma once

#include <optional>
#include <vector>

#include "support/cholesky.hpp"
#include "system/system.hpp"

namespace randnet {

// The most entries that the factors of the outputs' own Gram matrices may hold together.
inline constexpr double kMostMaskFactors = 0x1p26;

// The rows that lack a target.
struct IncompleteRows {
  RowMatrix features;  // from the system's origin, in its eigenbasis
  Vector weights;
  Matrix missing_mask;  // 1 where a target is missing
  RowVector imputed;    // what the moments hold there, for each output
};

class MaskedSystem {
 public:
  // The wrapped system after a change of the imputed values.
  struct Imputation {
    Spectrum spectrum;
    RowVector output_squares;
    RowVector intercept_shift;
  };
  // What the certificate needs of a solution, over the known cells alone.
  struct KnownCells {
    RowVector losses;           // of each output
    Matrix residual;            // C - G W
    RowVector intercept_shift;  // to the best intercept for these cells
  };

  // `spectrum` is that of `imputed`, and both must outlive this.
  MaskedSystem(const Context& context, const System& imputed, const Spectrum& spectrum,
               IncompleteRows rows);

  [[nodiscard]] Index rows() const { return missing_mask_.rows(); }
  [[nodiscard]] Imputation impute(const Context& context, const Matrix& changes) const;
  // The imputed values less their predictions by W, which is half the gradient of the loss.
  [[nodiscard]] Matrix gradient(const Context& context, const Imputation& imputation,
                                const Matrix& changes, const Matrix& coordinates) const;
  [[nodiscard]] KnownCells known_cells(const Context& context, const Imputation& imputation,
                                       const Matrix& coordinates, const Matrix& gradient) const;

  // Factors each output's own Gram matrix plus its ridge, unless they would take too much memory.
  void factor(const Context& context, const RowVector& ridges);
  [[nodiscard]] bool is_factored() const { return !factors_.empty(); }
  // The Newton step for the imputed values at those ridges, or without factors the gradient step.
  [[nodiscard]] Matrix step(const Context& context, const Matrix& gradient) const;

 private:
  const System& system_;
  const Spectrum& spectrum_;
  Matrix missing_mask_;
  Vector roots_;  // of the rows' weights
  // These two, like the changes, are multiplied by those roots and measured from the origin.
  RowMatrix features_;
  Matrix imputed_;
  Matrix missing_sums_;      // for each output, the weighted features of the rows that lack it
  RowVector known_weights_;  // for each output, the weight of the other rows
  // For each output: the diagonal of (G + ridge)^-1/2, with the intercept last, and the factor of
  // its own Gram matrix after whitening by that.
  Matrix whitening_;
  std::vector<std::optional<Cholesky<double>>> factors_;
};

inline RowVector column_dots(const Matrix& a, const Matrix& b) {
  return a.cwiseProduct(b).colwise().sum();
}

// Zero where the divisor is not positive.
inline RowVector quotients(const RowVector& dividends, const RowVector& divisors) {
  return (divisors.array() > 0).select(dividends.cwiseQuotient(divisors), 0);
}

}  // namespace randnet
