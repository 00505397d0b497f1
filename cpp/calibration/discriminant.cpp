#include "calibration/discriminant.hpp"

#include "support/decompositions.hpp"

namespace randnet {

// With the classes' weights in the diagonal D, the centred scores have the class means D^-1 M and
// the penalised scatter M - M D^-1 M within classes, where M = W'C. Both are diagonal in the
// eigenbasis of D^-1/2 M D^-1/2, whose eigenvalues are the squared canonical correlations.
Matrix discriminant_map(const Context& context, const System& system, const Matrix& weights) {
  constexpr double kLargestCorrelation = 0.999, kAbsentClass = -100;
  const RowVector& shares = system.moments().target_mean;
  const auto is_present = shares.array() > 1e-12;
  const RowVector whitening = is_present.select(shares.array().rsqrt(), 0);
  const Matrix scatter = whitening.asDiagonal() *
                         multiply(context, weights.transpose(), system.cross()) *
                         whitening.asDiagonal() / system.moments().weight;
  const Eigenpairs pairs = eigenpairs(context, (scatter + scatter.transpose()) / 2);
  const Eigen::ArrayXd explained = pairs.values.cwiseMax(0).cwiseMin(kLargestCorrelation);
  const Matrix axes = whitening.asDiagonal() * pairs.vectors;

  const Index classes = shares.size();
  Matrix map(classes + 1, classes);
  map.topRows(classes) = multiply(
      context, Matrix(axes * (1 - explained).inverse().matrix().asDiagonal()), axes.transpose());
  const RowVector distances = axes.cwiseAbs2().lazyProduct((explained / (1 - explained)).matrix());
  const RowVector offsets = shares.array().log() - distances.array() / 2;
  const double least = is_present.select(offsets, 0).minCoeff() + kAbsentClass;
  map.row(classes) =
      is_present.select(offsets, least).matrix() - shares.lazyProduct(map.topRows(classes));
  return map;
}

namespace {

RowMatrix discriminants(const Context& context, const RowMatrix& scores, const Matrix& map) {
  return multiply(context, scores, map.topRows(scores.cols())).rowwise() + map.row(scores.cols());
}

// By more than chance would give.
bool labels_better(const HeldOut& held, const RowMatrix& scores) {
  const Eigen::ArrayXd counts = held.row_counts();
  double lead = 0, variance = 0;
  for (Index i = 0; i < scores.rows(); ++i) {
    Index before = 0, after = 0;
    held.scores.row(i).maxCoeff(&before);
    scores.row(i).maxCoeff(&after);
    const double gain = counts[i] * (held.targets(i, after) - held.targets(i, before));
    lead += gain;
    variance += std::abs(gain);
  }
  return lead > 2.5 * std::sqrt(variance);
}

}  // namespace

bool discriminates_better(const Context& context, HeldOut held, const Matrix& map,
                          Calibration& calibration) {
  RowMatrix scores = discriminants(context, held.scores, map);
  if (!labels_better(held, scores)) return false;
  held.scores = std::move(scores);
  calibration = calibrate(context, held, Calibrate::classes);
  return true;
}

}  // namespace randnet
