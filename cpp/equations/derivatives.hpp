// A derivative of a plain unit is that of its activation, times a weight for each input that it is
// taken along.
#pragma once

#include <vector>

#include "data/rows.hpp"
#include "support/context.hpp"

namespace randnet::equations {

inline constexpr Index kHighestOrder = 4;

// The inputs that a derivative is taken along, with repeats. Empty for the function itself.
using Axes = std::vector<Index>;

constexpr bool is_smooth(Activation activation) {
  return activation != Activation::relu && activation != Activation::hardlim &&
         activation != Activation::tribas;
}

// activation(((x - offset) * scale) weights + bias), for a smooth activation.
class SmoothUnits {
 public:
  SmoothUnits(RowVector offset, RowVector scale, RowMatrix weights, RowVector bias,
              Activation activation);

  [[nodiscard]] Index size() const { return bias_.size(); }
  // For each order up to the highest in `wanted`, the activation's derivative at each row and unit.
  // An order that is not wanted may be empty.
  [[nodiscard]] std::vector<RowMatrix> by_order(const Rows& x,
                                                const std::vector<Axes>& wanted) const;
  // What the chain rule multiplies each unit's by.
  [[nodiscard]] RowVector factors(const Axes& axes) const;

 private:
  [[nodiscard]] RowMatrix activated(Activation activation, RowMatrix sums, double shift = 0) const;
  // `sums` are without the biases, and `values` are the units'.
  [[nodiscard]] RowMatrix derivative(const RowMatrix& sums, const RowMatrix& values,
                                     Index order) const;

  RowVector offset_, scale_;
  RowMatrix weights_;
  RowVector bias_;
  Activation activation_;
};

// The `wanted` derivatives of the units times `readout`, side by side.
RowMatrix derivatives(const Context& context, const SmoothUnits& units, const Rows& x,
                      const std::vector<Axes>& wanted, const Matrix& readout);

}  // namespace randnet::equations
