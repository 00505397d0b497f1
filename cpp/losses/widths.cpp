#include "losses/widths.hpp"

#include <algorithm>
#include <vector>

namespace randnet {

RowVector weighted_quantiles(const RowMatrix& values, const Vector& weights,
                             const RowVector& shares) {
  RowVector found(values.cols());
  std::vector<std::pair<double, double>> sorted(values.rows());
  for (Index j = 0; j < values.cols(); ++j) {
    for (Index i = 0; i < values.rows(); ++i) sorted[i] = {values(i, j), weights[i]};
    std::ranges::sort(sorted);
    double left = shares[j] * weights.sum() * (1 - 1e-12);
    for (const auto& [value, weight] : sorted) {
      found[j] = value;
      left -= weight;
      if (left <= 0) break;
    }
  }
  return found;
}

namespace {

// A size for each column of residuals that a few wild ones do not change. It is never zero.
RowVector robust_sizes(const RowMatrix& residuals, const Vector& weights) {
  const RowMatrix sizes = residuals.cwiseAbs();
  const auto at = [&](double share) {
    return weighted_quantiles(sizes, weights, RowVector::Constant(sizes.cols(), share));
  };
  // The second guards against more than a tenth of outliers. It gives way where most rows are
  // fitted exactly, as when most targets are zero.
  const RowVector mean = weights.transpose() * sizes / weights.sum(), most = at(0.9);
  const RowVector found = most.cwiseMin(4 * at(0.7)).cwiseMax(0.02 * mean.cwiseMin(most));
  return (found.array() > 0).select(found, (mean.array() > 0).select(mean, 1));
}

}  // namespace

RowVector widths_for(LossKind kind, const RowMatrix& residuals, const Vector& weights) {
  constexpr double kPinballShare = 0.2;
  return (kind == LossKind::huber ? 1 : kPinballShare) * robust_sizes(residuals, weights);
}

}  // namespace randnet
