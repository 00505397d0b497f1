// (M + shift I)^-1 for a system's matrix M, from one Cholesky factorisation.
#pragma once

#include <optional>

#include "support/cholesky.hpp"
#include "system/system.hpp"

namespace randnet {

class ShiftedInverse {
 public:
  // How accurate it must be. Few digits will do for a caller that iterates until it is certified.
  enum class Digits { few, enough_to_precondition, all };

  // Factors in float32 where that is allowed, large and well enough conditioned, and else in
  // float64. If that fails too, it raises the shift until it works.
  ShiftedInverse(const Context& context, const System& system, double shift,
                 Digits digits = Digits::enough_to_precondition);

  [[nodiscard]] double shift() const { return shift_; }
  [[nodiscard]] bool is_single() const { return single_.has_value(); }
  // Whether the shift is the one asked for, and the shifted matrix is far from singular.
  [[nodiscard]] bool is_well_conditioned() const { return is_well_conditioned_; }

  [[nodiscard]] Matrix apply(const Context& context, const Matrix& right_sides) const {
    return single_ ? single_->solve(context, right_sides) : full_->solve(context, right_sides);
  }

 private:
  double shift_;
  bool is_well_conditioned_ = true;
  std::optional<Cholesky<float>> single_;
  std::optional<Cholesky<double>> full_;
};

}  // namespace randnet
