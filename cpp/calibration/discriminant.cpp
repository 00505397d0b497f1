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

// How many standard errors the rows' gains add up to.
double significance(const Eigen::ArrayXd& gains, const Eigen::ArrayXd& counts) {
  const double variance = (counts * gains.square()).sum();
  return variance > 0 ? (counts * gains).sum() / std::sqrt(variance) : 0;
}

// 1 for each row that is labelled rightly, and else 0.
Eigen::ArrayXd hits(const HeldOut& held) {
  Eigen::ArrayXd found(held.scores.rows());
  for (Index i = 0; i < found.size(); ++i) {
    Index label = 0;
    held.scores.row(i).maxCoeff(&label);
    found[i] = held.targets(i, label);
  }
  return found;
}

}  // namespace

bool discriminates_better(const Context& context, const HeldOut& held, const Matrix& map,
                          Calibration& calibration) {
  constexpr double kClearly = 2.5;
  HeldOut mapped = held;
  mapped.scores = discriminants(context, held.scores, map);
  const double by_labels = significance(hits(mapped) - hits(held), held.row_counts());
  if (by_labels <= 0) return false;
  const Calibration own = calibrate(context, mapped, Calibrate::classes);
  // Labels alone would miss a gain of half a point, which the log loss shows plainly.
  const Eigen::ArrayXd gains = cross_entropies(held, calibration) - cross_entropies(mapped, own);
  if (std::max(by_labels, significance(gains, held.row_counts())) <= kClearly) return false;
  calibration = own;
  return true;
}

}  // namespace randnet
