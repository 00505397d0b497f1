// Learns the metric of the kernel units, as recursive feature machines do (Radhakrishnan,
// Beaglehole, Pandit and Belkin, Science 2024): fit a small pilot, stretch the directions along
// which its gradient is large, and repeat.
#pragma once

#include "features/table/subsample.hpp"
#include "support/context.hpp"

namespace randnet {

// Scales `metric` so that the median distance between `rows` suits the kernel.
FloatRows at_bandwidth(const FloatRows& metric, const FloatRows& rows);

struct LearnedMetric {
  FloatRows metric;           // square, or one row for a diagonal
  Eigen::VectorXf residuals;  // the length of the last pilot's residual in each row
};

LearnedMetric learn_metric(const Context& context, const Subsample& subsample, std::uint64_t seed);

}  // namespace randnet
