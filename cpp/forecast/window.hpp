// The steps of one series before an origin, cleaned, and the horizon from it on.
#pragma once

#include "forecast/collection.hpp"

namespace randnet::forecast {

struct Window {
  // The origin is the first step to forecast. Its series must have a whole horizon from there on.
  Window(const Collection& collection, Index origin, Index most_steps, Index horizon);

  [[nodiscard]] bool is_logarithmic() const { return !std::isnan(shift); }

  Eigen::ArrayXd past;  // from its first step that is not missing, so it may be empty
  Eigen::ArrayXd future;
  Matrix covariates;  // of both, with the last value in place of a missing one
  // Unless its series is signed, a rough past without negative values is taken as log(y + shift),
  // and so is its future.
  double shift = std::numeric_limits<double>::quiet_NaN();
  double share_of_zeros = 0;
  bool had_outliers = false;  // which are now missing
};

inline double mean_of_seen(const Eigen::ArrayXd& values) {
  const auto seen = static_cast<double>(values.isFinite().count());
  return values.isFinite().select(values, 0).sum() / std::max(seen, 1.0);
}

}  // namespace randnet::forecast
