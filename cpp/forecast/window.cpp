#include "forecast/window.hpp"

#include <vector>

namespace randnet::forecast {
namespace {

// A value so many times the range of the middle nine tenths beyond them is a code or an error. Real
// spikes, of sales or prices, go far more often up than down.
constexpr double kRangesBelow = 25, kRangesAbove = 300;
constexpr Index kFewestToJudge = 12;
constexpr double kShiftOfMean = 0.1;
// Below this mean change a step, logarithms would tame no noise, and only bend a straight trend.
constexpr double kSmoothChange = 0.05;

bool is_seen(double value) { return !std::isnan(value); }

// Values at the very end stay, since the level may have jumped.
bool drop_outliers(Eigen::ArrayXd& past) {
  std::vector<double> seen;
  seen.reserve(past.size());
  std::copy_if(past.begin(), past.end(), std::back_inserter(seen), is_seen);
  if (std::ssize(seen) < kFewestToJudge) return false;
  const Index tail = std::max<Index>(std::ssize(seen) / 20, 1);
  std::ranges::nth_element(seen, seen.begin() + tail);
  const double low = seen[tail];
  std::nth_element(seen.begin() + tail, seen.end() - 1 - tail, seen.end());
  const double high = seen.end()[-1 - tail], range = high - low;
  bool has_returned = false, has_dropped = false;
  for (Index t = past.size() - 1; t >= 0 && range > 0; --t) {
    if (past[t] >= low - kRangesBelow * range && past[t] <= high + kRangesAbove * range) {
      has_returned = true;
    } else if (has_returned && is_seen(past[t])) {
      past[t] = std::numeric_limits<double>::quiet_NaN();
      has_dropped = true;
    }
  }
  return has_dropped;
}

}  // namespace

Window::Window(const Collection& collection, Index origin, Index most_steps, Index horizon) {
  const Index series = collection.series_of(origin, horizon);
  const Index length = std::min(origin - collection.starts[series], most_steps);
  past = Eigen::ArrayXd::Map(&collection.values[origin - length], length);
  future = Eigen::ArrayXd::Map(&collection.values[origin], horizon);
  had_outliers = drop_outliers(past);
  past = past.tail(past.end() - std::find_if(past.begin(), past.end(), is_seen)).eval();
  if (past.size() == 0) return;

  covariates =
      collection.covariates.middleRows(origin - past.size(), past.size() + horizon).cast<double>();
  for (auto column : covariates.colwise()) {
    const auto first = std::find_if(column.begin(), column.end(), is_seen);
    double last = first == column.end() ? 0 : *first;
    for (double& value : column) last = value = is_seen(value) ? value : last;
  }
  share_of_zeros = static_cast<double>((past == 0).count()) / static_cast<double>(past.size());
  const double mean = mean_of_seen(past);
  if (collection.are_signed[series] || (past < 0).any() || mean == 0) return;
  const Index pairs = past.size() - 1;
  if (mean_of_seen((past.tail(pairs) - past.head(pairs)).abs()) < kSmoothChange * mean) return;
  shift = kShiftOfMean * mean;
  past = (past + shift).log();
  future = ((future < 0).select(0, future) + shift).log();
}

}  // namespace randnet::forecast
