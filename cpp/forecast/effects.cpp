#include "forecast/effects.hpp"

#include "support/cholesky.hpp"
#include "support/products.hpp"

namespace randnet::forecast {
namespace {

constexpr double kPooledSteps = 4;  // that the regression of all series counts for

}  // namespace

Changes::Changes(const Eigen::ArrayXd& past, const Matrix& covariates, Index lag) {
  const Index columns = covariates.cols(), steps = std::max<Index>(past.size() - lag, 0);
  gram.setZero(columns + 1, columns + 1);
  if (steps == 0) return;
  const Eigen::ArrayXd own = past.tail(steps) - past.head(steps);
  const Vector is_seen = own.isFinite().cast<double>();
  if (is_seen.sum() < 3) return;
  count = is_seen.sum();
  Matrix changes(steps, columns + 1);
  changes << covariates.middleRows(lag, steps) - covariates.topRows(steps),
      own.isFinite().select(own, 0);
  // A spike would otherwise decide the slopes.
  const double moved =
      std::max(static_cast<double>((changes.col(columns).array() != 0).count()), 1.0);
  const double limit = 4 * changes.col(columns).cwiseAbs().sum() / moved;
  changes.col(columns) = changes.col(columns).cwiseMin(limit).cwiseMax(-limit);
  for (auto column : changes.colwise()) {
    column = (column.array() - column.dot(is_seen) / count) * is_seen.array();
  }
  deviation = changes.col(columns).norm() / std::sqrt(count);
  if (!(deviation > 0)) return;
  changes.col(columns) /= deviation;
  gemm<double>(gram, changes.transpose(), changes);
}

Vector Changes::coefficients(const Context& context, const Matrix& pooled,
                             const std::vector<Index>& known) const {
  const Matrix both = gram + kPooledSteps * pooled;
  Matrix normal = both(known, known);
  normal.diagonal().array() = 1.02 * normal.diagonal().array() + 1e-6;
  const auto factor = Cholesky<double>::factor(context, Symmetric::of(normal), 0);
  if (!factor) return Vector::Zero(normal.rows());
  return deviation * factor->solve(context, both(known, both.cols() - 1));
}

}  // namespace randnet::forecast
