// Many series, end to end on one grid of steps, read where they lie.
#pragma once

#include <algorithm>
#include <span>

#include "support/types.hpp"

namespace randnet::forecast {

struct Collection {
  std::span<const double> values;                   // NaN is a missing step
  std::span<const Index> starts;                    // of each series, and the end of the last
  Eigen::Map<const RowMatrixOf<float>> covariates;  // a row for each step; NaN is missing
  std::span<const bool> are_signed;  // of each series: whether its values may well be negative

  [[nodiscard]] Index size() const { return std::ssize(starts) - 1; }
  [[nodiscard]] Eigen::Map<const Eigen::ArrayXd> series(Index k) const {
    return {values.data() + starts[k], starts[k + 1] - starts[k]};
  }
  // The series that has this step, and `count` from it on.
  [[nodiscard]] Index series_of(Index step, Index count) const {
    const auto end = std::ranges::upper_bound(starts, step);
    require(step >= 0 && count > 0 && end != starts.end() && step + count <= *end,
            "An origin is out of range.");
    return end - starts.begin() - 1;
  }
};

}  // namespace randnet::forecast
