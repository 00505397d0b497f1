#include "features/table/trends.hpp"

#include <array>
#include <numeric>

#include "data/cells.hpp"
#include "data/column_statistics.hpp"
#include "features/table/float_algebra.hpp"

namespace randnet {
namespace {

constexpr Index kTrendFields = 5;
constexpr Index kMostTrendRows = 8192, kFewestTrendValues = 6;
constexpr double kTrendReach = 3.5;        // beyond each end, in training ranges
constexpr double kLongestTrendRange = 10;  // in interquartile ranges; a heavier tail is no trend
constexpr double kLeastTrendShare = 0.02;  // of the targets' variance
constexpr double kLeastTrendEvidence = 6;  // in standard errors of its slope
// How far the outer rows' slope may be from the inner rows': as a share of it, or in standard
// errors.
constexpr double kSlopeChange = 0.4, kSlopeChangeErrors = 2.5;

struct TrendCandidate {
  Index column;
  double least, most, mean, deviation;
  std::array<float, 2> quartiles;  // standardised, as are the values
  Eigen::VectorXf values;          // 0 where a cell is missing
};

std::optional<TrendCandidate> candidate_in(const RowMatrix& cells, Index column, Index rows) {
  std::vector<double> sorted;
  double least = kInfinity, most = -kInfinity;
  for (Index i = 0; i < cells.rows(); ++i) {
    const double cell = cells(i, column);
    if (!is_number_cell(cell)) continue;
    if (i < rows) sorted.push_back(cell);
    least = std::min(least, cell);
    most = std::max(most, cell);
  }
  if (2 * std::ssize(sorted) < rows) return std::nullopt;
  const auto quartile = [&](std::size_t k) {
    const auto place = sorted.begin() + static_cast<Index>(k * (sorted.size() - 1) / 4);
    std::ranges::nth_element(sorted, place);
    return *place;
  };
  const double low = quartile(1), high = quartile(3);
  if (!(most - least < kLongestTrendRange * (high - low))) return std::nullopt;
  const auto numbers = Eigen::ArrayXd::Map(sorted.data(), std::ssize(sorted));
  const double mean = numbers.mean(), range = most - least;
  const double deviation = range * std::sqrt(((numbers - mean) / range).square().mean());
  const auto standardised = [&](double cell) {
    return is_number_cell(cell) ? static_cast<float>((cell - mean) / deviation) : 0.0F;
  };
  return TrendCandidate{column,
                        least,
                        most,
                        mean,
                        deviation,
                        {standardised(low), standardised(high)},
                        cells.col(column).head(rows).unaryExpr(standardised)};
}

// Whether the line through the rows up to `cut` also holds beyond it. `noise` is a row's variance.
bool carries_on(const Eigen::VectorXf& x, float cut, const FloatRows& effects,
                const Eigen::VectorXf& weights, double noise) {
  const Eigen::VectorXf inner = (x.array() <= cut).select(weights, 0), outer = weights - inner;
  const float middle = inner.dot(x) / inner.sum();
  const Eigen::VectorXf centred = x.array() - middle, beyond = x.array() - cut;
  const auto sum = [&](const Eigen::VectorXf& by) -> RowVectorOf<float> {
    return float_product(by.transpose(), effects);
  };
  const RowVectorOf<float> slope =
      sum(inner.cwiseProduct(centred)) / inner.dot(centred.cwiseAbs2());
  const RowVectorOf<float> at_cut = sum(inner) / inner.sum() + (cut - middle) * slope;
  const RowVectorOf<float> carried =
      (sum(outer.cwiseProduct(beyond)) - outer.dot(beyond) * at_cut) /
      outer.dot(beyond.cwiseAbs2());
  const double ratio = carried.dot(slope) / slope.squaredNorm();
  // The line's own error at the cut about doubles that of the outer slope.
  const double variance = 2 * noise / (outer.dot(beyond.cwiseAbs2()) * slope.squaredNorm());
  const double allowed = std::clamp(kSlopeChangeErrors * std::sqrt(variance), kSlopeChange, 0.75);
  return std::abs(ratio - 1) < allowed;
}

}  // namespace

Trends::Trends(const Parts& parts, Index inputs) : rows_(0, kTrendFields) {
  if (parts.has("trends")) rows_ = parts.matrix("trends", Parts::kAny, kTrendFields);
  for (const auto row : rows_.rowwise()) {
    Parts::index_in("trends", row[0], 0, inputs);
    require(row[1] <= row[3] && row[3] <= row[2] && row[2] - row[1] < 1e6 * row[4],
            "'trends' have no range, or too wide a one.");
  }
}

RowMatrix Trends::units(const RowMatrix& cells) const {
  return RowMatrix::NullaryExpr(cells.rows(), size(), [&](Index i, Index k) {
    const double cell = cells(i, column(k)), low = rows_(k, 1), high = rows_(k, 2);
    if (!is_number_cell(cell)) return 0.0;
    return (std::clamp(cell, low, high) - rows_(k, 3)) * (kTrendDeviation / rows_(k, 4));
  });
}

FoundTrends find_trends(const Context& context, const Subsample& subsample, const RowMatrix& cells,
                        const std::vector<unsigned>& kinds, const Encoding& encoding) {
  if (subsample.are_indicators) return {};
  const Index rows = std::min(subsample.rows(), kMostTrendRows);
  std::vector<TrendCandidate> candidates;
  std::vector<Index> others(encoding.width());
  std::iota(others.begin(), others.end(), 0);
  for (const auto [column, coordinate, knots] : encoding.lines()) {
    if (knots < kFewestTrendValues || kinds[column] == 0) continue;
    if (auto found = candidate_in(cells, column, rows)) {
      candidates.push_back(std::move(*found));
      std::erase(others, coordinate);
    }
  }
  const Index count = std::ssize(candidates), width = count + std::ssize(others);
  if (count == 0 || 4 * width > rows) return {};

  // A linear pilot takes away what the other columns explain.
  FloatRows x(rows, width);
  for (Index k = 0; k < count; ++k) x.col(k) = candidates[k].values;
  x.rightCols(width - count) = subsample.coordinates(Eigen::seqN(0, rows), others);
  const Eigen::VectorXf weights = subsample.weights.head(rows), roots = weights.cwiseSqrt();
  FloatRows left = subsample.targets.topRows(rows);
  centre<float>(x, weights.cast<double>());
  centre<float>(left, weights.cast<double>());
  const double variance = weights.dot(left.rowwise().squaredNorm());
  const FloatRows slopes =
      float_ridge(context, roots.asDiagonal() * x, roots.asDiagonal() * left, 1);
  left -= float_product(x, slopes);
  const double noise =
      weights.dot(left.rowwise().squaredNorm()) / static_cast<double>(rows - width);
  const double least =
      std::max(kLeastTrendShare * variance, std::pow(kLeastTrendEvidence, 2) * noise);

  std::vector<double> fields;
  RowMatrix of_units(count, left.cols());
  for (Index k = 0; k < count; ++k) {
    const TrendCandidate& own = candidates[k];
    if (slopes.row(k).squaredNorm() * weights.sum() < least) continue;
    const Eigen::VectorXf& values = own.values;
    const FloatRows effects = left + values.lazyProduct(slopes.row(k));
    const bool goes_down = carries_on(-values, -own.quartiles[0], effects, weights, noise);
    const bool is_date = (kinds[own.column] & kDates) != 0;
    if (!(goes_down || is_date) || !carries_on(values, own.quartiles[1], effects, weights, noise))
      continue;
    const double reach = kTrendReach * (own.most - own.least);
    const double low = own.least - (goes_down ? reach : 0), high = own.most + reach;
    of_units.row(std::ssize(fields) / kTrendFields) =
        slopes.row(k).cast<double>() / kTrendDeviation;
    fields.insert(fields.end(),
                  {static_cast<double>(own.column), low, high, own.mean, own.deviation});
  }
  if (fields.empty()) return {};
  const Index units = std::ssize(fields) / kTrendFields;
  return {{{"trends", RowMatrix(RowMatrix::Map(fields.data(), units, kTrendFields))}},
          of_units.topRows(units)};
}

}  // namespace randnet
