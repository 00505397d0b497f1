#include "forecast/seasons.hpp"

namespace randnet::forecast {
namespace {

constexpr Index kMostSeries = 256, kStepsRead = 40'000;

// For each lag, the sum of the changes in units of their series' mean one, and their number.
struct Variogram {
  Eigen::ArrayXd sums, counts;

  [[nodiscard]] Index lags() const { return sums.size(); }
  [[nodiscard]] double at(Index lag) const { return sums[lag] / counts[lag]; }
};

Variogram variogram_of(const Eigen::ArrayXd& values, Index lags) {
  Variogram found{Eigen::ArrayXd::Zero(lags), Eigen::ArrayXd::Zero(lags)};
  const Eigen::ArrayXf seen = values.isFinite().cast<float>();
  if (seen.sum() < 2) return found;
  const Eigen::ArrayXd moved =
      values.isFinite().select(values - values.maxCoeff<Eigen::PropagateNumbers>(), 0);
  const Eigen::ArrayXf scaled = (moved / std::max(-moved.minCoeff(), 1e-300)).cast<float>();
  for (Index lag = 1; lag < std::min(lags, values.size()); ++lag) {
    const Index pairs = values.size() - lag;
    const auto both = seen.head(pairs) * seen.tail(pairs);
    const auto changes = scaled.head(pairs) - scaled.tail(pairs);
    const float count = both.sum(), drift = (both * changes).sum() / std::max(count, 1.0F);
    found.sums[lag] = (both * (changes - drift).abs()).sum();
    found.counts[lag] = count;
  }
  const double total = found.sums.sum();
  found.sums *= total > 0 ? found.counts.sum() / total : 0;
  found.counts *= total > 0 ? 1 : 0;
  return found;
}

// How far the variogram at `lag` lies below its mean at `reach` strides to either side, less what
// chance would give.
double dip_at(const Variogram& variogram, Index lag, Index stride, Index reach) {
  if (lag + reach * stride >= variogram.lags()) return 0;
  double around = 0;
  for (Index k = 1; k <= reach; ++k)
    around += variogram.at(lag - k * stride) + variogram.at(lag + k * stride);
  const double dip = 1 - 2 * static_cast<double>(reach) * variogram.at(lag) / around;
  const double pairs = variogram.counts[lag + reach * stride];
  const double chance = std::sqrt((6 + 0.1 * static_cast<double>(lag)) / variogram.counts[lag]);
  return pairs >= 4 && around > 0 ? dip - 0.025 - chance : 0;
}

// The least multiple of `stride` whose dip is nearly the deepest, or 0.
Index cycle_among(const Variogram& variogram, Index stride, Index longest) {
  Eigen::ArrayXd dips = Eigen::ArrayXd::Zero(longest / stride + 2);
  for (Index k = 2; k * stride <= longest; ++k)
    dips[k] = dip_at(variogram, k * stride, stride, k / 2);
  const double deepest = dips.maxCoeff();
  for (Index k = 2; deepest > 0 && k + 1 < dips.size(); ++k) {
    if (dips[k] >= 0.7 * deepest && dips[k] >= dips[k + 1]) return k * stride;
  }
  return 0;
}

}  // namespace

std::vector<Index> find_seasons(const Context& context, const Collection& collection,
                                Index longest) {
  const Index count = std::min(collection.size(), kMostSeries), lags = 3 * longest / 2 + 1;
  std::vector<Variogram> each(count);
  context.parallel_for(count, [&](Index k, int) {
    const auto series = collection.series(k * collection.size() / count);
    const Index steps = std::min(series.size(), std::max(kStepsRead / count, lags + longest / 2));
    each[k] = variogram_of(series.tail(steps), lags);
  });
  Variogram all{Eigen::ArrayXd::Zero(lags), Eigen::ArrayXd::Zero(lags)};
  for (const Variogram& one : each) {
    all.sums += one.sums;
    all.counts += one.counts;
  }
  const Index first = cycle_among(all, 1, longest);
  if (first == 0) return {};
  const Index second = cycle_among(all, first, longest);
  return second == 0 ? std::vector{first} : std::vector{first, second};
}

}  // namespace randnet::forecast
