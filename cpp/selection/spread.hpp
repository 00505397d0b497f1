// How far a regression misses new rows, from its held-out residuals. Output j of a row with
// features h misses by about scales[j] * exp(clamp(h weights + intercept, least, most)).
#pragma once

#include <functional>

#include "selection/validator.hpp"

namespace randnet {

struct Spread {
  RowVector scales;  // empty if nothing was held out
  Vector weights;
  double intercept = 0, least = 0, most = 0;
  Vector quantiles;      // of the held-out misses in those units, evenly spaced from 0 to 1
  double deviation = 0;  // their root mean square
  double rows = 0;       // that they are as good as
};

// `features_of` gives those of some of the held-out rows, by their ascending positions in `held`.
// An output without a held-out value takes its entry of `deviations` as its scale.
Spread fit_spread(const Context& context, const HeldOut& held, const Matrix& readout,
                  const RowVector& deviations,
                  const std::function<RowMatrix(const std::vector<Index>&)>& features_of);

}  // namespace randnet
