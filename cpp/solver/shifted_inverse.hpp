// (system + shift I)^-1 from one Cholesky factorisation, as a preconditioner. The system is G or,
// in the dual, H H'.
#pragma once

#include <optional>

#include "solver/problem.hpp"
#include "support/cholesky.hpp"

namespace randnet {

class ShiftedInverse {
 public:
  // A few will do for a caller that goes on until it has a certificate.
  enum class Digits { few, enough_to_precondition, all };

  // Factors in float32 where that is allowed, large and well enough conditioned, and else in
  // float64. If that fails too, it raises the shift until it works.
  ShiftedInverse(const Context& context, const Problem& problem, double shift,
                 Digits digits = Digits::enough_to_precondition);

  [[nodiscard]] double shift() const { return shift_; }
  [[nodiscard]] bool is_single() const { return single_.has_value(); }
  // Whether the shift is the one asked for, and the shifted matrix is far from singular.
  [[nodiscard]] bool is_faithful() const { return faithful_; }

  [[nodiscard]] Matrix apply(const Context& context, const Matrix& right_sides) const {
    return single_ ? single_->solve(context, right_sides) : full_->solve(context, right_sides);
  }

 private:
  double shift_;
  bool faithful_ = true;
  std::optional<Cholesky<float>> single_;
  std::optional<Cholesky<double>> full_;
};

}  // namespace randnet
