#include "forecast/smoothing.hpp"

#include <algorithm>
#include <vector>

namespace randnet::forecast {
namespace {

using Memories = Eigen::Array4d;

// A profile from noisy cycles predicts the next one worse than it does the mean of all later ones.
constexpr double kSlopeAllowance = 1.3;

// Each step less the mean of the cycle that it ends. A missing step stands in as the cycle before.
Eigen::ArrayXd detrended(const Eigen::ArrayXd& past, Index season) {
  Eigen::ArrayXd filled = past, left(past.size());
  double sum = 0;
  for (Index t = 0; t < past.size(); ++t) {
    if (std::isnan(past[t])) filled[t] = filled[t - (t < season ? 1 : season)];
    sum += filled[t] - (t < season ? 0 : filled[t - season]);
    left[t] = past[t] - sum / static_cast<double>(season);
    if (t == season - 1) left.head(season) = past.head(season) - sum / static_cast<double>(season);
  }
  return left;
}

// Weights that add up to 1, as the likelihoods of `count` errors with these sums would give.
template <class Errors>
Errors shares_by(const Errors& errors, double count) {
  const Errors safe = errors + 1e-300;
  const Errors shares = (-count * (safe / safe.minCoeff()).log()).exp();
  return shares / shares.sum();
}

}  // namespace

Eigen::ArrayXd seasonal_part(const Eigen::ArrayXd& past, Index season, Index horizon) {
  const Index steps = past.size();
  if (steps < season + 2) return Eigen::ArrayXd::Zero(steps + horizon);
  const Memories least_gains(0, 0.25, 0.55, 1);
  const double fading = 1 - 2 / static_cast<double>(std::max(steps, 4 * season));
  const double share_of_phase = 1 / static_cast<double>(season);
  const Eigen::ArrayXd left = detrended(past, season);
  Eigen::Array4Xd profile = Eigen::Array4Xd::Zero(4, season), guesses(4, steps + horizon);
  std::vector<double> visits(season);
  Memories mean = Memories::Zero(), products = mean, squares = mean;
  double own_squares = 0, count = 0;
  for (Index t = 0, phase = 0; t < steps + horizon;
       ++t, phase = phase + 1 < season ? phase + 1 : 0) {
    const Memories guess = guesses.col(t) = profile.col(phase) - mean;
    if (t >= steps || std::isnan(left[t])) continue;
    if (visits[phase] > 0) {
      const double seen = left[t] - mean[0];
      products = fading * products + seen * guess;
      squares = fading * squares + guess.square();
      own_squares = fading * own_squares + seen * seen;
      count = fading * count + 1;
    }
    const Memories change = least_gains.max(1 / ++visits[phase]) * (left[t] - profile.col(phase));
    profile.col(phase) += change;
    mean += share_of_phase * change;
  }
  // The first cycle has none before it, so it takes the last profile.
  guesses.leftCols(season) = profile.colwise() - mean;
  const Memories slopes = (products / (squares + 1e-300)).max(0).min(1);
  const Memories errors =
      (own_squares - slopes * (2 * products - slopes * squares)).max(1e-12 * own_squares);
  const Memories weights =
      (kSlopeAllowance * slopes).min(1) * shares_by(errors, std::min(count / 4, 10.0));
  return weights.matrix().transpose().lazyProduct(guesses.matrix());
}

Levels smoothed_levels(const Eigen::ArrayXd& past) {
  const Smoothers rates{0.01, 0.04, 0.1, 0.2, 0.35, 0.55, 0.8, 1};
  Eigen::Array<double, kSmoothers, Eigen::Dynamic> paths(kSmoothers, past.size());
  Smoothers levels = Smoothers::Constant(past[0]), errors = Smoothers::Zero();
  double count = 0;
  for (Index t = 0; t < past.size(); ++t) {
    if (!std::isnan(past[t])) {
      const Smoothers misses = past[t] - levels;
      errors += misses.square();
      levels += rates.max(1 / ++count) * misses;
    }
    paths.col(t) = levels;
  }
  const Smoothers shares = shares_by(errors, std::min(count / 4, 20.0));
  return {levels, shares, shares.matrix().transpose().lazyProduct(paths.matrix())};
}

}  // namespace randnet::forecast
