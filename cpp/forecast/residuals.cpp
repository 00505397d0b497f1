#include "forecast/residuals.hpp"

#include <algorithm>
#include <numbers>
#include <vector>

namespace randnet::forecast {
namespace {

// Of a row's mean residual: where its residuals are clipped, and how far the step then goes.
constexpr double kClipping = 0.8, kStepLength = 1.6;
constexpr double kLeastMeanResidual = 0.25;
constexpr double kRandomWalkWindows = 3;  // with so many, a random walk's widths count for half

// Row k of a table is for the coverage of so many deviations of a normal distribution.
constexpr Index kTableRows = 41;
constexpr double kDeviationsInRow = 0.1;
double coverage_of(double deviations) { return std::erf(deviations / std::numbers::sqrt2); }

double deviations_for(double coverage) {
  double low = 0, high = 9;
  for (int halvings = 0; halvings < 50; ++halvings) {
    const double middle = (low + high) / 2;
    (coverage_of(middle) < coverage ? low : high) = middle;
  }
  return high;
}

RowMatrix residuals_of(const RowMatrix& targets, const RowMatrix& predictions) {
  require(targets.rows() == predictions.rows() && targets.cols() == predictions.cols(),
          "The predictions do not match the targets.");
  return targets.array().isNaN().select(0, targets - predictions);
}

}  // namespace

std::pair<RowMatrix, Vector> working_targets(const RowMatrix& targets,
                                             const RowMatrix& predictions) {
  RowMatrix steps = residuals_of(targets, predictions);
  Vector weights(steps.rows());
  for (Index i = 0; i < steps.rows(); ++i) {
    // Eight powers of two, which integer sums can take apart.
    const double typical = std::clamp(steps.row(i).cwiseAbs().mean(), kLeastMeanResidual, 32.0);
    weights[i] = std::exp2(-std::round(std::log2(typical)));
    const double limit = kClipping / weights[i];
    steps.row(i) = kStepLength * steps.row(i).cwiseMin(limit).cwiseMax(-limit);
  }
  return {predictions + steps, weights};
}

double best_share(const RowMatrix& targets, const RowMatrix& predictions) {
  const Eigen::Array4d shares(1, 0.75, 0.5, 0.25);
  Index best = 0;
  shares
      .unaryExpr(
          [&](double share) { return residuals_of(targets, share * predictions).cwiseAbs().sum(); })
      .minCoeff(&best);
  return shares[best];
}

RowMatrix width_table(const RowMatrix& residuals, double independent) {
  RowMatrix table = RowMatrix::Zero(kTableRows, residuals.cols());
  for (Index step = 0; step < residuals.cols(); ++step) {
    std::vector<double> sizes;
    for (const double residual : residuals.col(step)) {
      if (!std::isnan(residual)) sizes.push_back(std::abs(residual));
    }
    std::ranges::sort(sizes);
    const auto count = static_cast<double>(sizes.size());
    const double worth = std::min(independent, count),
                 trust = 1 - 1 / (1 + std::pow(worth / kRandomWalkWindows, 2));
    // Beyond the largest residuals, the tail is taken to be normal.
    const double most_seen = deviations_for(std::max(1 - 2 / (count + 2), 0.3));
    const double walk = std::sqrt(std::numbers::pi / 2 * static_cast<double>(step + 1));
    for (Index k = 1; k < kTableRows; ++k) {
      const double wanted = kDeviationsInRow * static_cast<double>(k),
                   seen = std::min(wanted, most_seen);
      const auto rank = static_cast<Index>(coverage_of(seen) * count);
      const double found = sizes.empty() ? 1 : sizes[rank] * wanted / seen;
      table(k, step) =
          std::pow(found, trust) * std::pow(wanted * walk, 1 - trust) * (1 + 1 / (worth + 2));
    }
  }
  return table;
}

RowVector widths_at(const RowMatrix& table, double coverage) {
  require(table.rows() == kTableRows, "The table of widths has the wrong size.");
  const double place = deviations_for(coverage) / kDeviationsInRow;
  const Index below = std::min(static_cast<Index>(place), kTableRows - 2);
  return table.row(below) +
         (place - static_cast<double>(below)) * (table.row(below + 1) - table.row(below));
}

}  // namespace randnet::forecast
