// The effects of covariates that are known ahead: a linear regression within one window, of changes
// on changes, that leans towards the regression of all series.
#pragma once

#include <vector>

#include "support/context.hpp"

namespace randnet::forecast {

// The Gram matrix of the covariates' changes over `lag` steps and, last, of those of `past` in
// units of their `deviation`. `covariates` go on beyond it, and have no NaN.
struct Changes {
  Changes(const Eigen::ArrayXd& past, const Matrix& covariates, Index lag);

  // The coefficients of the `known` covariates. `pooled` is the mean Gram matrix of one step.
  [[nodiscard]] Vector coefficients(const Context& context, const Matrix& pooled,
                                    const std::vector<Index>& known) const;

  Matrix gram;
  double deviation = 0, count = 0;
};

}  // namespace randnet::forecast
