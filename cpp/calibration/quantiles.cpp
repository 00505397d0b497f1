#include "calibration/quantiles.hpp"

#include "losses/widths.hpp"

namespace randnet {

RowVector quantile_offsets(const HeldOut& held, const RowVector& quantiles) {
  constexpr double kFewestBeyond = 3;
  const auto tails = quantiles.array().min(1 - quantiles.array());
  const auto can_tell = tails * static_cast<double>(held.distinct_rows) >= kFewestBeyond;
  return (can_tell && tails < 0.5)
      .select(weighted_quantiles(held.targets - held.scores, held.weights, quantiles), 0);
}

}  // namespace randnet
