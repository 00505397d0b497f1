#include "features/convolution/series_input.hpp"

#include <algorithm>

namespace randnet {

RowMatrix read_series(const Rows& row, Index channels) {
  const RowMatrix values = row.read();
  const double length = values(0, 0);
  require(kShortestSeries <= length && length <= kLongestSeries &&
              length * static_cast<double>(channels) < static_cast<double>(values.size()),
          "A row does not hold a series with the layer's channels.");
  return Eigen::Map<const RowMatrix>(values.data() + 1, channels, static_cast<Index>(length));
}

RowMatrix series_levels(const Rows& row, const RowVector& offset, const RowVector& scale) {
  RowMatrix levels = read_series(row, offset.size());
  for (Index channel = 0; channel < levels.rows(); ++channel) {
    auto values = levels.row(channel).array();
    values =
        ((values - offset[channel]) * scale[channel]).max(-kLargestLevel).min(kLargestLevel).rint();
  }
  return levels;
}

Eigen::ArrayXd series_signal(const RowMatrix& levels, const RowVector& mix, Index span) {
  const Index length = levels.cols();
  Eigen::ArrayXd mixed = Eigen::ArrayXd::Zero(length);
  for (Index channel = 0; channel < mix.size(); ++channel) {
    if (mix[channel] != 0) mixed += mix[channel] * levels.row(channel).transpose().array();
  }
  if (span == 0) return mixed.tail(length - 1) - mixed.head(length - 1);
  if (span == 1) return mixed;
  const auto at = [&](Index time) { return mixed[std::clamp(time, Index{0}, length - 1)]; };
  Eigen::ArrayXd sums(length);
  double sum = 0;
  for (Index time = -span / 2; time < span / 2; ++time) sum += at(time);
  for (Index time = 0; time < length; ++time) {
    sums[time] = sum;
    sum += at(time + span / 2) - at(time - span / 2);
  }
  return (sums * (1 / static_cast<double>(span))).rint();
}

}  // namespace randnet
