#include "calibration/log_odds.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace randnet {
namespace {

using Column = Eigen::ArrayXd;

constexpr double kLeastSlope = 1e-3;
constexpr double kLargestSlope = 1e12;

// The mean and the variance of a row's scores, under the softmax of `slope` times them. The largest
// score is 0.
Eigen::Array2d softmax_moments(const Eigen::Ref<const RowVector>& scores, double slope,
                               RowVector& odds) {
  odds = (slope * scores).cwiseMax(-600);
  float_kernels<double>().exp(odds.data(), odds.size());
  const double total = odds.sum(), mean = odds.dot(scores) / total;
  return {mean, odds.dot(scores.cwiseAbs2()) / total - mean * mean};
}

// The root of the cross-entropy's derivative, which rises with the slope.
double inverse_temperature(const Context& context, const HeldOut& held) {
  const Column counts = held.row_counts();
  const RowMatrix scores = held.scores.colwise() - Vector(held.scores.rowwise().maxCoeff());
  // One made-up row in the wrong class keeps the slope finite when the classes are separable.
  const double smoothing = 1 / (counts.sum() + 2);
  const Column wanted = (1 - smoothing) * scores.cwiseProduct(held.targets).rowwise().sum() +
                        smoothing * scores.rowwise().mean();
  const Index rows = ceil_div(Index{16384}, scores.cols());
  Eigen::Array2Xd moments(2, scores.rows());
  double low = kLeastSlope;
  double high = kLargestSlope;
  double slope = 8;
  for (int step = 0; step < 100; ++step) {
    context.parallel_for(ceil_div(scores.rows(), rows), [&](Index block, int) {
      RowVector odds;
      for (Index i = block * rows; i < std::min((block + 1) * rows, scores.rows()); ++i) {
        moments.col(i) = softmax_moments(scores.row(i), slope, odds);
      }
    });
    const double gradient = (counts * (moments.row(0).transpose() - wanted)).sum();
    (gradient >= 0 ? high : low) = slope;
    const double next = slope - gradient / (counts * moments.row(1).transpose()).sum();
    if (std::abs(next - slope) < 1e-10 * slope) return std::max(next, kLeastSlope);
    if (high < low * (1 + 1e-10)) break;
    slope = next > low && next < high ? next : std::sqrt(low * high);
  }
  return slope;
}

struct Line {
  double slope = 0;
  double offset = 0;
};

// A Gaussian prior on the line. `precision` holds its precisions, and zeros make it flat.
struct Prior {
  Line centre;
  Line precision;
};

// Logistic regression on one score, with Platt's smoothed targets.
Line fit_platt(const Column& scores, const Column& targets, const Column& counts,
               const Prior& prior) {
  const double positives = (counts * targets).sum();
  const double negatives = counts.sum() - positives;
  const Column wanted =
      targets * (positives + 1) / (positives + 2) + (1 - targets) / (negatives + 2);
  // The unknowns are the slope and the log-odds at the mean score, which are nearly independent.
  const double mean = (counts * scores).sum() / counts.sum();
  const Column x = scores - mean;
  const auto from_prior_mean = [&](const Line& line) {
    return Line{line.slope - prior.centre.slope,
                line.offset - line.slope * mean - prior.centre.offset};
  };
  const Line precision = prior.precision;
  const auto objective = [&](const Line& line) {
    const Column z = line.slope * x + line.offset;
    const Line away = from_prior_mean(line);
    return (counts * (z.max(0) + (-z.abs()).exp().log1p() - wanted * z)).sum() +
           (precision.slope * away.slope * away.slope +
            precision.offset * away.offset * away.offset) /
               2;
  };

  Line line{kLeastSlope, std::log((positives + 1) / (negatives + 1))};
  double value = objective(line);
  for (int step = 0; step < 100; ++step) {
    const Column chance = (line.slope * x + line.offset).logistic();
    const Column residual = counts * (chance - wanted);
    const Column hessian_weights = counts * chance * (1 - chance);
    const Line away = from_prior_mean(line);
    const double by_slope =
        (residual * x).sum() + precision.slope * away.slope - precision.offset * away.offset * mean;
    const double by_offset = residual.sum() + precision.offset * away.offset;
    const double ss = (hessian_weights * x.square()).sum() + precision.slope +
                      precision.offset * mean * mean + 1e-24;
    const double so = (hessian_weights * x).sum() - precision.offset * mean;
    const double oo = hessian_weights.sum() + precision.offset + 1e-24;
    const double free = line.slope - (oo * by_slope - so * by_offset) / (ss * oo - so * so);
    Line move{std::isfinite(free) ? std::clamp(free, kLeastSlope, kLargestSlope) - line.slope : 0,
              0};
    move.offset = -(by_offset + so * move.slope) / oo;
    const bool settled = -(by_slope * move.slope + by_offset * move.offset) < 1e-14 * counts.sum();
    for (int halvings = 0; halvings < 40; ++halvings) {
      const Line trial{line.slope + move.slope, line.offset + move.offset};
      if (const double reached = objective(trial); reached <= value * (1 + 1e-13)) {
        line = trial;
        value = reached;
        break;
      }
      move = {move.slope / 2, move.offset / 2};
    }
    if (settled) break;
  }
  return {line.slope, line.offset - line.slope * mean};
}

Calibration calibrate_labels(const Context& context, const HeldOut& held) {
  const Column counts = held.row_counts();
  const Index labels = held.scores.cols();
  // A few hundred thousand scores pin two numbers down well enough.
  const Index rows = std::clamp(Index{300'000} / labels, Index{1}, counts.size());
  const auto some = Eigen::seqN(0, rows, counts.size() / rows);
  const auto pooled = [&](const RowMatrix& values) -> Column {
    return Matrix(values(some, Eigen::placeholders::all)).reshaped();
  };
  const Line shared = fit_platt(pooled(held.scores), pooled(held.targets),
                                Column(counts(some)).replicate(labels, 1), {});
  // Standard deviations of half the slope, and of 1.5 in the log-odds.
  const Prior prior{shared, {4 / std::max(shared.slope * shared.slope, 1.0), 1 / 2.25}};
  Calibration result{Vector(labels), Vector(labels)};
  context.parallel_for(labels, [&](Index j, int) {
    const Line line = fit_platt(held.scores.col(j), held.targets.col(j), counts, prior);
    result.slopes[j] = line.slope;
    result.offsets[j] = line.offset;
  });
  return result;
}

RowMatrix curved_by(double curvature, const RowMatrix& scores) {
  return scores.array() * (1 + curvature / (1 + kCurveRate * scores.array().abs()));
}

// Shrinks the threshold of two classes towards equal scores, where least squares puts it. A few
// dozen held-out rows alone would place it worse.
void draw_threshold_to_tie(const HeldOut& curved, Calibration& fit) {
  constexpr double kUsualShift = 0.05;  // of the threshold, in the difference of the scores
  const double steepness = fit.slopes[0] * (1 + fit.curvature / std::pow(1 + kCurveRate / 2, 2));
  const Prior prior{{}, {0, std::pow(kUsualShift * std::max(steepness, 2.0), -2)}};
  const Line line = fit_platt(curved.scores.col(1) - curved.scores.col(0), curved.targets.col(1),
                              curved.row_counts(), prior);
  fit.slopes[0] = line.slope;
  fit.offsets[0] = line.offset;
}

Calibration calibrate_nonlinearly(const Context& context, const HeldOut& held) {
  constexpr std::array kCurvatures{0.0, 1.0, 3.0, 10.0, 30.0};
  std::array<Calibration, kCurvatures.size()> fits;
  std::array<double, kCurvatures.size()> losses{};
  context.parallel_for(kCurvatures.size(), [&](Index k, int) {
    HeldOut curved = held;
    curved.scores = curved_by(kCurvatures.at(k), held.scores);
    fits.at(k) = calibrate(context, curved, Calibrate::classes);
    fits.at(k).curvature = kCurvatures.at(k);
    if (held.scores.cols() == 2) draw_threshold_to_tie(curved, fits.at(k));
    losses.at(k) = (held.row_counts() * cross_entropies(held, fits.at(k))).sum();
    losses.at(k) += k > 0 ? 1 : 0;  // AIC's penalty for a parameter
  });
  return fits.at(std::ranges::min_element(losses) - losses.begin());
}

}  // namespace

Calibration calibrate(const Context& context, const HeldOut& held, Calibrate kind) {
  if (kind == Calibrate::classes_nonlinearly) return calibrate_nonlinearly(context, held);
  if (kind == Calibrate::labels) return calibrate_labels(context, held);
  const Line line = held.scores.cols() == 2 ? fit_platt(held.scores.col(1) - held.scores.col(0),
                                                        held.targets.col(1), held.row_counts(), {})
                                            : Line{inverse_temperature(context, held), 0};
  return {Vector::Constant(1, line.slope), Vector::Constant(1, line.offset)};
}

Eigen::ArrayXd cross_entropies(const HeldOut& held, const Calibration& calibration) {
  Matrix log_odds = calibration.slopes[0] * curved_by(calibration.curvature, held.scores);
  log_odds.rightCols(1).array() += calibration.offsets[0];
  log_odds.colwise() -= Vector(log_odds.rowwise().maxCoeff());
  Eigen::ArrayXXd odds = log_odds.array().max(-600);
  float_kernels<double>().exp(odds.data(), odds.size());
  return odds.rowwise().sum().log() - log_odds.cwiseProduct(held.targets).rowwise().sum().array();
}

Calibration typical_calibration(Calibrate kind) {
  constexpr double kSlope = 6;
  const double offset = kind == Calibrate::labels ? -kSlope / 2 : 0;
  return {Vector::Constant(1, kSlope), Vector::Constant(1, offset)};
}

}  // namespace randnet
