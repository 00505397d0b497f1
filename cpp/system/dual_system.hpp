// With fewer rows than features the moments hold the rows, and the smaller H H' stands in for G.
#pragma once

#include "system/dual_rows.hpp"
#include "system/system.hpp"

namespace randnet {

class DualSystem final : public System {
 public:
  // H H' is formed at `precision`.
  DualSystem(const Context& context, std::shared_ptr<const Moments> moments, bool fit_intercept,
             Precision precision, bool uses_svd = false);

  [[nodiscard]] Matrix apply(const Context& context, const Matrix& weights) const override {
    return rows_.transposed_times(context, rows_.times(context, weights));
  }
  [[nodiscard]] const GramOperator& matrix() const override { return matrix_; }
  [[nodiscard]] const Matrix& right_sides() const override { return targets_; }
  [[nodiscard]] bool is_dual() const override { return true; }
  [[nodiscard]] Matrix to_weights(const Context& context, Matrix unknowns) const override {
    return rows_.transposed_times(context, unknowns);
  }
  [[nodiscard]] Matrix from_weights(const Context& context, Matrix columns) const override {
    return rows_.times(context, columns);
  }

  [[nodiscard]] Spectrum diagonalise(const Context& context) const override;
  [[nodiscard]] Spectrum spectrum_of(const Context& context, Matrix projected,
                                     const Matrix& sides) const override;
  [[nodiscard]] bool uses_svd() const override { return uses_svd_; }
  // The way back from H H' to W magnifies rounding by the condition number. The remedies are H H'
  // in float64, and after that the SVD of H.
  bool refine(const Context& context) override;

  [[nodiscard]] double residue() const override { return rows_.residue(); }
  [[nodiscard]] double disturbance() const override;

 private:
  DualRows rows_;
  StoredGram matrix_;
  Matrix targets_;  // times the square roots of the weights
  bool uses_svd_;
};

// A DualSystem at `precision` if the moments hold rows, and else a GramSystem.
std::unique_ptr<System> system_of(const Context& context, std::shared_ptr<const Moments> moments,
                                  bool fit_intercept, Precision precision);

}  // namespace randnet
