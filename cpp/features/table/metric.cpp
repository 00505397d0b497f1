#include "features/table/metric.hpp"

#include "features/table/float_algebra.hpp"
#include "features/table/kernel_units.hpp"
#include "support/decompositions.hpp"
#include "support/random.hpp"

namespace randnet {
namespace {

constexpr int kMetricRounds = 3;
constexpr Index kPilotRows = 3000;
constexpr Index kPilotCentres = 256;
constexpr double kPilotRidge = 0.04;
constexpr Index kGradientRows = 1000;
constexpr Index kMostGradients = 6;
// Beyond this many coordinates, a full matrix has too many entries to learn.
constexpr Index kLargestFullMetric = 128;
// Below the square root that would whiten the gradients, since a rough pilot overlooks directions.
constexpr double kMetricPower = 0.35;
constexpr float kBandwidth = 1.4F;  // in median distances

// Ridge regression on a few kernel units.
struct Pilot {
  Pilot(const Context& context, const Subsample& subsample, const FloatRows& metric, Index first);

  FloatRows placed;  // its rows, under the metric; the first are the centres
  KernelUnits<float> units;
  RowVectorOf<float> mean;
  FloatRows weights;
};

Pilot::Pilot(const Context& context, const Subsample& subsample, const FloatRows& metric,
             Index first)
    : placed(under_metric<float>(
          subsample.coordinates.middleRows(first, std::min(kPilotRows, subsample.rows())), metric)),
      units(placed.topRows(std::min(kPilotCentres, placed.rows()))) {
  const Index rows = placed.rows();
  const auto row_weights = subsample.weights.segment(first, rows);
  const Eigen::VectorXf roots = row_weights.cwiseSqrt();
  FloatRows features(rows, std::min(kPilotCentres, rows));
  units.fill(placed, features);
  mean = float_product(row_weights.transpose(), features) / row_weights.sum();
  features = roots.asDiagonal() * (features.rowwise() - mean);
  const FloatRows targets = roots.asDiagonal() * subsample.targets.middleRows(first, rows);
  weights = float_ridge(context, features, targets, kPilotRidge);
}

// The pilot's gradients at some rows, with respect to the coordinates: a block of rows for each of
// a few outputs.
FloatRows pilot_gradients(const Pilot& pilot, const FloatRows& metric, Random& random) {
  const FloatRows rows = pilot.placed.bottomRows(std::min(kGradientRows, pilot.placed.rows()));
  const auto centres = pilot.placed.topRows(pilot.weights.rows());
  FloatRows squares(rows.rows(), centres.rows());
  pilot.units.squared_distances(rows, squares);
  FloatRows pulls = squares;
  float_kernels<float>().decay(View<float>(pulls).strided());
  pulls = (pulls.array() + 1) / squares.array().max(kCuspWidth).sqrt();

  FloatRows weights = pilot.weights;
  if (weights.cols() > kMostGradients) {
    FloatRows mixing(weights.cols(), kMostGradients);
    for (float& entry : mixing.reshaped()) entry = static_cast<float>(random.normal());
    weights = float_product(weights, mixing);
  }
  FloatRows gradients(weights.cols() * rows.rows(), rows.cols());
  for (Index k = 0; k < weights.cols(); ++k) {
    const FloatRows weighted = pulls * weights.col(k).asDiagonal();
    const Eigen::VectorXf totals = weighted.rowwise().sum();
    gradients.middleRows(k * rows.rows(), rows.rows()) =
        float_product(weighted, centres) - totals.asDiagonal() * rows;
  }
  return under_metric<float>(gradients, metric.rows() == 1 ? metric : metric.transpose());
}

// A power of the gradients' mean outer product. The fewer the rows, the less its off-diagonal
// counts.
FloatRows metric_from(const Context& context, const FloatRows& gradients, Index rows) {
  const auto stretch = [](const Vector& sizes) -> Vector {
    return (sizes.array().max(0) / std::max(sizes.maxCoeff(), 1e-300) + 1e-6).pow(kMetricPower);
  };
  const Index size = gradients.cols();
  if (size > kLargestFullMetric) {
    return stretch(gradients.colwise().squaredNorm().cast<double>()).transpose().cast<float>();
  }
  Matrix outer = float_product(gradients.transpose(), gradients).cast<double>();
  const Vector diagonal = outer.diagonal();
  outer *= 0.8 * static_cast<double>(rows) / static_cast<double>(rows + 10 * size);
  outer.diagonal() = diagonal;
  const Eigenpairs pairs = eigenpairs(context, std::move(outer));
  return (pairs.vectors * stretch(pairs.values).asDiagonal()).cast<float>();
}

}  // namespace

FloatRows at_bandwidth(const FloatRows& metric, const FloatRows& rows) {
  const FloatRows placed =
      under_metric<float>(rows.topRows(std::min(rows.rows(), Index{512})), metric);
  std::vector<float> distances;
  for (Index gap = 1; gap <= 4; ++gap) {
    for (Index i = gap; i < placed.rows(); ++i) {
      const float distance = (placed.row(i) - placed.row(i - gap)).norm();
      if (distance > 0) distances.push_back(distance);
    }
  }
  if (distances.empty()) return metric;
  const auto median = distances.begin() + std::ssize(distances) / 2;
  std::ranges::nth_element(distances, median);
  return metric / (kBandwidth * std::max(*median, 1e-3F));
}

LearnedMetric learn_metric(const Context& context, const Subsample& subsample, std::uint64_t seed) {
  const FloatRows& rows = subsample.coordinates;
  Random random(seed, 1);
  LearnedMetric learned{at_bandwidth(FloatRows::Ones(1, rows.cols()), rows), {}};
  for (int round = 1; round <= kMetricRounds; ++round) {
    context.check_interrupt();
    const Index first = random.below(std::max(subsample.rows() - kPilotRows, Index{0}) + 1);
    const Pilot pilot(context, subsample, learned.metric, first);
    if (round == kMetricRounds) {
      learned.residuals.resize(subsample.rows());
      for (Index top = 0; top < subsample.rows(); top += kPilotCentres) {
        const Index count = std::min(kPilotCentres, subsample.rows() - top);
        FloatRows features(count, pilot.mean.size());
        pilot.units.fill(under_metric<float>(rows.middleRows(top, count), learned.metric),
                         features);
        features.rowwise() -= pilot.mean;
        learned.residuals.segment(top, count) =
            (subsample.targets.middleRows(top, count) - float_product(features, pilot.weights))
                .rowwise()
                .norm();
      }
    }
    const FloatRows gradients = pilot_gradients(pilot, learned.metric, random);
    learned.metric = at_bandwidth(metric_from(context, gradients, subsample.rows()), rows);
  }
  return learned;
}

}  // namespace randnet
