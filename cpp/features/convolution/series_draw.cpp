// Kernels after MiniRocket (Dempster, Schmidt and Webb, 2021): three weights of 2 and six of -1,
// dilations spaced in logarithm, and thresholds among the responses to a training case. As in
// MultiRocket (Tan, Dempster, Bergmeir and Webb, 2022) some run over the differences.
#include <algorithm>
#include <bit>
#include <numbers>

#include "features/convolution/draws.hpp"
#include "features/convolution/pooled_map.hpp"
#include "features/convolution/series_input.hpp"
#include "support/random.hpp"

namespace randnet {
namespace {

constexpr Index kMostMixed = 9;
constexpr Index kKernelsOnACase = 4;
constexpr Index kProbes = 16;  // responses that a threshold is chosen among
constexpr PooledScaling kSeriesEvening{0.6, 1e-4, 0};

double quantile_of(std::vector<double>& values, double share) {
  const auto place = values.begin() + nearest_index(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

// The size that `share` of the nonzero values are within, or 0 if there are none.
double usual_size(std::vector<double> values, double share) {
  std::erase(values, 0.0);
  for (double& value : values) value = std::abs(value);
  return values.empty() ? 0 : quantile_of(values, share);
}

struct LevelScale {
  RowVector offset, scale;
  Index usual_length;
};

// Every channel gets the same number of levels for its spread, and enough to resolve its steps.
LevelScale level_scale(const Rows& sample, Index channels) {
  constexpr Index kTimes = 32;
  constexpr double kLevelsInSpread = 0x1p14, kLevelsInStep = 0x1p7, kMostLevels = 0x1p34;
  std::vector<std::vector<double>> values(channels), steps(channels);
  std::vector<double> lengths;
  for (Index row = 0; row < sample.rows(); ++row) {
    const RowMatrix series = read_series(sample.slice(row, 1), channels);
    lengths.push_back(static_cast<double>(series.cols()));
    const Index stride = ceil_div(series.cols(), sample.rows() < 256 ? 32 * kTimes : kTimes);
    for (Index channel = 0; channel < channels; ++channel) {
      const auto line = series.row(channel);
      values[channel].push_back(line.minCoeff());  // which a rare pulse may be the only sign of
      values[channel].push_back(line.maxCoeff());
      for (Index time = 1; time < line.size(); time += stride) {
        values[channel].push_back(line[time]);
        steps[channel].push_back(line[time] - line[time - 1]);
      }
    }
  }
  LevelScale found{RowVector(channels), RowVector(channels),
                   nearest_index(quantile_of(lengths, 0.5))};
  double levels = kLevelsInSpread;
  for (Index channel = 0; channel < channels; ++channel) {
    const double median = found.offset[channel] = quantile_of(values[channel], 0.5);
    for (double& value : values[channel]) value -= median;
    const double spread = usual_size(std::move(values[channel]), 0.8);
    const double step = usual_size(std::move(steps[channel]), 0.5);
    const bool varies = spread > std::max(kConstantDeviation * std::abs(median), 1e-280);
    found.scale[channel] = varies ? 1 / spread : 0;
    if (varies && step > 0) levels = std::max(levels, kLevelsInStep * spread / step);
  }
  found.scale *= std::exp2(std::round(std::log2(std::min(levels, kMostLevels))));
  return found;
}

// Whether the index-th of a sequence is among a share of it that is spread evenly.
bool is_among(Index index, double share, double irrational) {
  return std::fmod(static_cast<double>(index) * irrational, 1) < share;
}

struct BlockPlan {
  Index span, dilation;
  bool overhangs;
};

// In the order of their spans, so that blocks on one channel share their signals.
std::vector<BlockPlan> plan_blocks(Random random, Index count, Index length) {
  const double widest = std::log2(static_cast<double>(length - 1) / (kSeriesTaps - 1) + 0.99);
  std::vector<BlockPlan> plans;
  for (Index k = 0; k < count; ++k) {
    const double place = static_cast<double>(k) + (1 + random.uniform()) / 2;
    const auto dilation =
        static_cast<Index>(std::exp2(widest * place / static_cast<double>(count)));
    // A running mean lets a wide kernel see what lies between its taps.
    const auto span =
        static_cast<Index>(std::bit_floor(static_cast<std::size_t>(3 * dilation / 2)));
    const bool is_smooth = is_among(k, 0.75, std::numbers::sqrt3);
    plans.push_back({is_among(k, 0.75, std::numbers::phi) ? (is_smooth ? span : 1) : 0, dilation,
                     is_among(k, 0.5, std::numbers::sqrt2)});
  }
  std::ranges::stable_sort(plans, {}, &BlockPlan::span);
  return plans;
}

// A few of the channels that vary, each with a sign.
RowVector draw_mix(Random& random, const RowVector& scale) {
  std::vector<Index> channels;
  for (Index channel = 0; channel < scale.size(); ++channel) {
    if (scale[channel] > 0) channels.push_back(channel);
  }
  const auto most = static_cast<double>(std::min(std::ssize(channels), kMostMixed));
  const double wanted = std::min(std::pow(most + 1, (1 + random.uniform()) / 2), most);
  RowVector mix = RowVector::Zero(scale.size());
  for (Index k = 0; k < static_cast<Index>(wanted); ++k) {
    std::swap(channels[k], channels[k + random.below(std::ssize(channels) - k)]);
    mix[channels[k]] = k > 0 && random.below(2) == 0 ? -1 : 1;
  }
  return mix;
}

using Taps = std::array<double, kSeriesTaps>;

Taps draw_taps(Random& random) {
  Taps taps{2, 2, 2, -1, -1, -1, -1, -1, -1};
  for (Index k = 1; k < kSeriesTaps; ++k) std::swap(taps.at(k), taps.at(random.below(k + 1)));
  const double sign = random.below(2) == 0 ? -1 : 1;
  for (double& tap : taps) tap *= sign;
  // One kernel in ten sees the series' level. The others' taps add up to zero, so they cannot.
  if (random.below(10) == 0) taps[kSeriesTaps / 2] += 2;
  return taps;
}

// Threshold k comes from the k-th part of the sorted responses, and lies between two levels.
double draw_threshold(Random& random, const Eigen::ArrayXd& signal, const BlockPlan& plan,
                      const Taps& taps, Index k) {
  const Index margin = plan.overhangs ? 0 : series_margin(signal.size(), plan.dilation);
  std::array<double, kProbes> responses{};
  for (double& response : responses) {
    Index time =
        margin + random.below(signal.size() - 2 * margin) - kSeriesTaps / 2 * plan.dilation;
    for (const double tap : taps) {
      response += tap * signal[std::clamp(time, Index{0}, signal.size() - 1)];
      time += plan.dilation;
    }
  }
  constexpr Index kPart = kProbes / kSeriesThresholds;
  const auto chosen = responses.begin() + k * kPart + random.below(kPart);
  std::ranges::nth_element(responses, chosen);
  return *chosen + 0.5;
}

}  // namespace

// With many cases the Gram matrix is most of the work, and its cost grows with the width squared.
Index series_units(Index cases) { return cases <= 8192 ? 10'240 : 6144; }

std::shared_ptr<FeatureMap> draw_series_layer(const Context& context, std::uint64_t seed,
                                              Index units, Index channels, Index length,
                                              const Rows& sample) {
  const LevelScale scale = level_scale(sample, channels);
  const auto levels_of = [&](Index row) {
    return series_levels(sample.slice(row, 1), scale.offset, scale.scale);
  };
  const std::vector<Index> cases = typical_cases(context, sample.rows(), levels_of);
  const Index count = ceil_div(units, kSeriesFeatures);
  const std::vector<BlockPlan> plans = plan_blocks(Random(seed, -1), count, scale.usual_length);
  RowMatrix mixes(count, channels), weights(count, kSeriesTaps * kSeriesKernels),
      thresholds(count, kSeriesThresholds * kSeriesKernels);
  RowVector spans(count), dilations(count), overhangs(count);
  context.parallel_for(count, [&](Index block, int) {
    Random random(seed, block);
    const BlockPlan& plan = plans[block];
    spans[block] = static_cast<double>(plan.span);
    dilations[block] = static_cast<double>(plan.dilation);
    overhangs[block] = plan.overhangs ? 1 : 0;
    mixes.row(block) = draw_mix(random, scale.scale);
    std::array<Eigen::ArrayXd, kSeriesThresholds> signals;
    for (Index kernel = 0; kernel < kSeriesKernels; ++kernel) {
      const Taps taps = draw_taps(random);
      for (Index k = 0; k < kSeriesTaps; ++k)
        weights(block, k * kSeriesKernels + kernel) = taps.at(k);
      for (Index k = 0; k < kSeriesThresholds; ++k) {
        if (kernel % kKernelsOnACase == 0) {
          signals.at(k) = series_signal(levels_of(cases[random.below(std::ssize(cases))]),
                                        mixes.row(block), plan.span);
        }
        thresholds(block, k * kSeriesKernels + kernel) =
            draw_threshold(random, signals.at(k), plan, taps, k);
      }
    }
  });
  return make_pooled_map(context, "series",
                         {{"length", std::max(length, scale.usual_length)},
                          {"offset", scale.offset},
                          {"scale", scale.scale},
                          {"mixes", mixes},
                          {"spans", spans},
                          {"dilations", dilations},
                          {"overhangs", overhangs},
                          {"weights", weights},
                          {"thresholds", thresholds}},
                         units, sample, cases, kSeriesEvening);
}

}  // namespace randnet
