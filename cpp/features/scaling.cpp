// The order of these sums is fixed, so that a seed and some rows keep giving the same layer.
#include "features/scaling.hpp"

#include <algorithm>
#include <span>

namespace randnet {
namespace {

using ColumnValues = Eigen::Array<double, 1, Eigen::Dynamic>;

std::vector<double> values_where(const ColumnFlags& chosen, const ColumnValues& values) {
  std::vector<double> found;
  for (Index j = 0; j < values.size(); ++j) {
    if (chosen[j]) found.push_back(values[j]);
  }
  return found;
}

// By halves, and then in eight lanes.
double pairwise_sum(std::span<const double> values) {
  constexpr std::size_t kLanes = 8;
  if (values.size() > 16 * kLanes) {
    const std::size_t half = values.size() / 2 / kLanes * kLanes;
    return pairwise_sum(values.first(half)) + pairwise_sum(values.subspan(half));
  }
  const std::size_t whole = values.size() / kLanes * kLanes;
  std::array<double, kLanes> lanes{};
  for (std::size_t k = 0; k < whole; ++k) lanes[k % kLanes] += values[k];
  double sum = ((lanes[0] + lanes[1]) + (lanes[2] + lanes[3])) +
               ((lanes[4] + lanes[5]) + (lanes[6] + lanes[7]));
  for (const double value : values.subspan(whole)) sum += value;
  return sum;
}

// Rounded only once, and free of overflow.
double exact_norm(const ColumnValues& values) {
  const double peak = values.abs().maxCoeff();
  if (peak == 0 || !std::isfinite(peak)) return peak;
  const int exponent = std::ilogb(peak);
  double sum = 0, lost = 0;
  for (const double value : values) {
    const double scaled = std::ldexp(value, -exponent);
    const double square = scaled * scaled;
    const double next = sum + square;
    lost += std::fma(scaled, scaled, -square) +
            ((std::max(sum, square) - next) + std::min(sum, square));
    sum = next;
  }
  const double root = std::sqrt(sum);
  return std::ldexp(root + (std::fma(-root, root, sum) + lost) / (2 * root), exponent);
}

ColumnValues deviations_of(const ColumnStatistics& inputs) {
  return (inputs.squares.array() / inputs.weight).sqrt();
}

// Zero where a column varies only by the rounding of what made it.
ColumnValues real_deviations(const ColumnStatistics& inputs) {
  ColumnValues deviations = deviations_of(inputs);
  for (Index j = 0; j < deviations.size(); ++j) {
    const auto both = [&](auto holds) {
      return holds(inputs.minimum[j]) && holds(inputs.maximum[j]);
    };
    // Told from the values and not from their type, which must not matter.
    const bool is_whole = both([](double value) { return value == std::round(value); });
    const bool is_single = both([](double value) { return value == static_cast<float>(value); });
    const double of_fractions =
        is_single ? 8 * std::numeric_limits<float>::epsilon() : kConstantDeviation;
    const double rounding = (is_whole ? 4 * kEpsilon : of_fractions) * std::abs(inputs.mean[j]);
    if (deviations[j] <= std::max(rounding, 1e-150)) deviations[j] = 0;
  }
  return deviations;
}

}  // namespace

std::optional<ColumnFlags> columns_in_one_unit(const ColumnStatistics& inputs) {
  const ColumnValues ranges = inputs.maximum - inputs.minimum;
  const ColumnValues deviations = real_deviations(inputs);
  const ColumnFlags varying = deviations > 0;
  std::vector<double> sorted = values_where(varying, ranges);
  const Index count = std::ssize(sorted);
  if (count < 8) return std::nullopt;
  std::sort(sorted.begin(), sorted.end());
  const double common = sorted[count / 2];
  // A short range with a still smaller deviation is a pixel that is seldom lit, not another unit.
  const ColumnFlags seldom = deviations <= 0.1 * ranges;
  const ColumnFlags plausible = ranges >= common / 2 || (seldom && ranges >= common / 1000);
  ColumnFlags pixels = ranges <= 1.5 * common && (plausible || !varying);
  // Counts of words have no common range, but nearly all of them are mostly zero.
  const ColumnFlags counts = varying && inputs.minimum.array() == 0 &&
                             inputs.mean.array() <= 0.05 * ranges && ranges <= 100 * common;
  if (count >= 64 && 4 * counts.count() > 3 * count) return ColumnFlags(pixels || counts);
  if (2 * ((ranges - common).abs() <= 0.05 * common).count() > count) return pixels;
  // In a few images most pixels stay short of white, but many reach exactly it, and most reach
  // black.
  const Index bright = (varying && inputs.maximum.array() == inputs.maximum.maxCoeff()).count();
  const Index dark = (varying && inputs.minimum.array() == inputs.minimum.minCoeff()).count();
  if (count >= 32 && 4 * bright >= count && 2 * dark >= count) {
    return ColumnFlags::Constant(ranges.size(), true);
  }
  return std::nullopt;
}

Scaling resolve_scaling(ScalingRule rule, const ColumnStatistics& inputs) {
  using enum ScalingRule;
  const Index size = inputs.mean.size();
  if (rule == none) return {none, RowVector::Zero(size), RowVector::Ones(size)};
  const ColumnValues ranges = inputs.maximum - inputs.minimum;
  const ColumnValues deviations = real_deviations(inputs);
  const ColumnFlags constant = deviations == 0;
  // If a constant column changes later, a change of its own size counts as one deviation.
  const ColumnValues fallback = inputs.mean.array().abs().max(1);
  if (rule == minmax) {
    return {minmax, inputs.minimum.array() + ranges / 2, 1 / constant.select(fallback, ranges / 2)};
  }

  std::optional<ColumnFlags> shared;
  if (rule == global) shared = ColumnFlags::Constant(size, true);
  if (rule == automatic || rule == mixed) shared = columns_in_one_unit(inputs);
  const ColumnValues divisors = constant.select(fallback, deviations);
  if (!shared || constant.all()) {
    return {rule == automatic ? standard : rule, inputs.mean, 1 / divisors};
  }
  const std::vector<double> variances = values_where(*shared, deviations.square());
  const double common = std::sqrt(pairwise_sum(variances) / static_cast<double>(variances.size()));
  if (rule == automatic) rule = shared->all() ? global : mixed;
  return {rule, inputs.mean, 1 / shared->select(common, divisors)};
}

double scaled_length(const ColumnStatistics& inputs, const RowVector& offset,
                     const RowVector& scale) {
  require(offset.size() == inputs.mean.size() && scale.size() == offset.size(),
          "X has the wrong number of features.");
  ColumnValues lengths = deviations_of(inputs);
  for (Index j = 0; j < lengths.size(); ++j) {
    lengths[j] = std::hypot(lengths[j], inputs.mean[j] - offset[j]) * scale[j];
  }
  return exact_norm(lengths);
}

}  // namespace randnet
