// How large a regression's residuals are on new rows, learned from held-out ones. For output j of a
// row with features h, their scale is scales[j] * exp(clamp(h weights + intercept, least, most)).
#pragma once

#include <functional>

#include "validation/held_out.hpp"

namespace randnet {

struct ResidualScale {
  RowVector scales;  // empty if nothing was held out
  Vector weights;
  double intercept = 0, least = 0, most = 0;
  // The rest describe the absolute held-out residuals, each divided by its scale.
  Vector quantiles;      // evenly spaced from 0 to 1
  double deviation = 0;  // the root mean square
  double rows = 0;       // the effective sample size
};

// `features_of` gives the features of some held-out rows, by their ascending positions in `held`.
// An output without a held-out value takes its entry of `deviations` as its scale.
ResidualScale fit_residual_scale(
    const Context& context, const HeldOut& held, const Matrix& readout, const RowVector& deviations,
    const std::function<RowMatrix(const std::vector<Index>&)>& features_of);

// The multiple of the scale that covers this share of new rows, with the finite-sample correction
// (rows + 1) / rows. Gives nothing if the held-out `rows` are too few for so large a share.
std::optional<double> conformal_quantile(const Vector& quantiles, double rows, double coverage);

}  // namespace randnet
