#include "selection/path.hpp"

#include <algorithm>
#include <cmath>

namespace randnet {
namespace {

constexpr double kVanishedResidual = 1e-6;  // of that under the strongest penalty

constexpr Index kMostDecades = 18;

// A geometric sequence of alphas, and where it must end.
class AlphaGrid {
 public:
  AlphaGrid(const Context& context, const Problem& problem, Penalty penalty, Index per_decade)
      // At 100 trace(G), ridge has shrunk every direction a hundredfold.
      : top_(penalty == Penalty::nuclear ? problem.alpha_max(context) : 100 * problem.trace()),
        floor_(std::max(problem.disturbance(),
                        (penalty == Penalty::nuclear ? 1e-12 : 1e-14) * problem.trace())),
        per_decade_(per_decade),
        size_(problem.is_flat() ? 1 : kMostDecades * per_decade) {}

  [[nodiscard]] std::vector<double> alphas(Index first, Index count) const {
    std::vector<double> result;
    for (Index k = first; k < std::min(first + count, size_); ++k) {
      result.push_back(top_ *
                       std::pow(10, -static_cast<double>(k) / static_cast<double>(per_decade_)));
    }
    return result;
  }

  [[nodiscard]] Index place_of(double alpha) const {
    const double place = static_cast<double>(per_decade_) * std::log10(top_ / alpha);
    return place > 0 ? nearest_index(std::min(place, static_cast<double>(size_ - 1))) : 0;
  }

  [[nodiscard]] double floor() const { return floor_; }

  // Adds the points that lie above the rounding of G, and says whether the grid goes on.
  bool append(Path& path, const Path& points) const {
    for (const PathPoint& point : points) {
      if (point.least_ridge < floor_ && !path.empty()) return false;
      path.push_back(point);
    }
    return std::ssize(path) < size_;
  }

 private:
  double top_, floor_;
  Index per_decade_, size_;
};

bool has_stopped_changing(const Path& path, Index per_decade) {
  if (std::ssize(path) <= 2 * per_decade) return false;
  const PathPoint& earlier = path.end()[-1 - per_decade];
  const auto same = [](double a, double b) { return std::abs(a - b) <= 1e-7 * b; };
  // A residual this small is the rounding of the loss.
  const bool vanished = earlier.residual_norm < kVanishedResidual * path.front().residual_norm;
  return same(earlier.nuclear_norm, path.back().nuclear_norm) &&
         (vanished || same(earlier.residual_norm, path.back().residual_norm));
}

// The fit is closing in on its training rows, and a decade of that has changed nothing else.
bool only_interpolates(const Path& path, Index per_decade) {
  if (std::ssize(path) <= 2 * per_decade) return false;
  const PathPoint &earlier = path.end()[-1 - per_decade], &last = path.back();
  return last.residual_norm < 0.2 * earlier.residual_norm &&
         last.nuclear_norm < 1.01 * earlier.nuclear_norm &&
         std::abs(last.error - earlier.error) < 1e-3 * last.error;
}

// A rise can be a hump: a trend fitted first and finer structure only decades later. A cheap search
// therefore waits for a large rise, and any search goes on across a plateau.
bool has_turned_up(const Path& path, Index per_decade, bool cheap) {
  const PathPoint& best = best_point(path);
  const bool found_signal = best.error < 0.99 * path.front().error;
  const Index past_best = &path.back() - &best;
  const double rise = path.back().error / best.error;
  if (cheap) return past_best >= 2 * per_decade && rise > 2;
  return 2 * past_best >= per_decade && rise > (found_signal ? 1.005 : 1.05);
}

}  // namespace

Path search_path(const Context& context, const Problem& problem, Penalty penalty,
                 Validator& validator, std::optional<Index> rank) {
  const bool cheap = validator.is_cheap();
  // The ridge that a nuclear penalty amounts to falls up to twice as fast as its alpha.
  const Index per_decade = (cheap ? 4 : 3) + (penalty == Penalty::nuclear ? (cheap ? 4 : 1) : 0);
  const Index batch = validator.forgets() ? 6 * per_decade : (cheap ? per_decade : 1);
  const AlphaGrid grid(context, problem, penalty, per_decade);
  Path path;
  while (
      grid.append(path, validator.evaluate(context, grid.alphas(std::ssize(path), batch), rank)) &&
      !has_turned_up(path, per_decade, cheap) && !has_stopped_changing(path, per_decade) &&
      !only_interpolates(path, per_decade)) {
    context.report("alphas", std::ssize(path), 0);
  }
  return path;
}

Path search_near(const Context& context, const Problem& problem, Penalty penalty,
                 Validator& validator, std::optional<Index> rank, double alpha) {
  const AlphaGrid grid(context, problem, penalty, penalty == Penalty::nuclear ? 4 : 3);
  const auto at = [&](Index place) {
    return validator.evaluate(context, grid.alphas(place, 1), rank);
  };
  // Smaller gains are within the tolerance of the path's solutions.
  const auto beats = [](const PathPoint& a, const PathPoint& b) {
    return a.error < 0.999 * b.error;
  };
  Index first = std::max(grid.place_of(alpha) - 1, Index{0});
  Path path;
  while (grid.append(path, at(first + std::ssize(path))) &&
         (path.size() < 3 || beats(path.back(), path.end()[-2]))) {
  }
  while (first > 0 && (path.size() < 2 || beats(path[0], path[1]))) {
    path.insert(path.begin(), at(--first).front());
  }
  return path;
}

PathPoint best_by_score(const Context& context, const Problem& problem, Penalty penalty,
                        Validator& validator, std::optional<Index> rank, const Judge& judge,
                        bool extends, Path& path) {
  const AlphaGrid grid(context, problem, penalty, 3);
  const auto key = [](const PathPoint& point) {
    const bool counts = point.rank > 0 && point.score > -kInfinity;
    return std::pair(counts ? point.score.value_or(0) : -kInfinity, -point.error);
  };
  std::size_t best = 0;
  for (std::size_t k = 0; k < path.size(); ++k) {
    PathPoint& point = path[k];
    point.score = judge({point.alpha, rank.value_or(std::max(point.rank, Index{1}))})[0];
    const bool gains = key(point).first > key(path[best]).first;
    if (key(point) > key(path[best])) best = k;
    if (!extends || !gains || k + 1 < path.size()) continue;
    const Path next =
        validator.evaluate(context, grid.alphas(grid.place_of(point.alpha) + 1, 1), rank);
    if (!next.empty() && next[0].least_ridge >= grid.floor()) path.push_back(next[0]);
  }
  return path[best];
}

Strength best_for_each(const Context& context, const Problem& problem, Validator& validator,
                       const std::vector<double>& alphas, const Judge& judge, double& error) {
  constexpr Index kPerDecade = 3;
  const AlphaGrid grid(context, problem, Penalty::ridge, kPerDecade);
  const Index batch = kPerDecade * (validator.forgets() ? 9 : 1);
  const double typical = problem.trace() / static_cast<double>(problem.dimension());
  // On a plateau rounding would decide, so a search takes a weaker alpha only for a real gain.
  const double gain = alphas.empty() ? 1e-6 : 0;
  std::vector<double> next = alphas.empty() ? grid.alphas(0, batch) : alphas;
  RowVector each = RowVector::Constant(problem.outputs(), next.front());
  RowVector least = RowVector::Constant(problem.outputs(), std::numeric_limits<double>::max());
  for (Index done = batch;; done += batch) {
    if (alphas.empty() && !problem.is_flat()) {
      std::erase_if(next, [&](double alpha) { return alpha < grid.floor(); });
    }
    if (next.empty()) break;
    const Matrix errors = judge ? Matrix() : validator.errors_by_output(context, next);
    for (Index k = 0; k < std::ssize(next); ++k) {
      const RowVector found = judge ? RowVector(-judge({next[k]})) : RowVector(errors.row(k));
      const auto wins = (found.array() < least.array() - gain * least.array().abs()).eval();
      each = wins.select(next[k], each);
      least = wins.select(found, least);
    }
    if (!alphas.empty() || 30 * next.back() < std::min(each.minCoeff(), typical)) break;
    next = grid.alphas(done, batch);
  }
  error = least.mean();
  return {each.minCoeff(), problem.outputs(), each};
}

const PathPoint& best_point(std::span<const PathPoint> path) {
  return *std::min_element(path.begin(), path.end(), [](const PathPoint& a, const PathPoint& b) {
    return a.error < b.error || (std::isnan(b.error) && !std::isnan(a.error));
  });
}

const PathPoint& automatic_point(const Path& path) {
  // A readout of zero cannot even rank rows, and the next alpha errs hardly more.
  const auto points = std::span(path).subspan(path.size() > 1 && path.front().rank == 0 ? 1 : 0);
  const PathPoint& best = best_point(points);
  // On a plateau rounding would decide, and often for an alpha too small to tame the weights.
  return *std::ranges::find_if(points, [&](const PathPoint& point) {
    return &point == &best || point.error <= (1 + 1e-6) * best.error;
  });
}

Path norm_path(const Context& context, Solver& solver, Index rank) {
  const Index per_decade = solver.is_spectral() ? 8 : 4;
  const AlphaGrid grid(context, solver.problem(), solver.options().penalty, per_decade);
  Path path;
  while (!has_stopped_changing(path, per_decade)) {
    const double alpha = grid.alphas(std::ssize(path), 1).front();
    const Estimate estimate = solver.estimate(context, alpha, solver.is_spectral() ? 1e-8 : 1e-5);
    if (!grid.append(path, {describe(context, solver, alpha, estimate, rank)})) break;
    context.report("alphas", std::ssize(path), 0);
  }
  return path;
}

std::optional<PathPoint> lcurve_corner(const Path& path) {
  // Points crowd together towards least squares, where their curvature would be rounding.
  constexpr double kLeastStep = 0.01;
  constexpr double kLeastRise = 0.25;
  std::vector<const PathPoint*> kept;
  std::vector<Eigen::Vector2d> curve;
  for (const PathPoint& point : path) {
    const Eigen::Vector2d at(std::log(point.residual_norm), std::log(point.nuclear_norm));
    if (!at.allFinite() || (!curve.empty() && (at - curve.back()).norm() < kLeastStep)) continue;
    // A residual this small is the rounding of the loss.
    if (point.residual_norm < kVanishedResidual * path.front().residual_norm) break;
    kept.push_back(&point);
    curve.push_back(at);
  }
  std::optional<PathPoint> corner;
  double sharpest = 0;
  for (std::size_t k = 1; k + 1 < curve.size(); ++k) {
    const Eigen::Vector2d in = curve[k] - curve[k - 1];
    const Eigen::Vector2d out = curve[k + 1] - curve[k];
    // Of the circle through three points; positive for a turn from leftwards to upwards.
    const double curvature =
        2 * (in.y() * out.x() - in.x() * out.y()) / (in.norm() * out.norm() * (in + out).norm());
    if (curvature > sharpest) {
      sharpest = curvature;
      corner = *kept[k];
    }
  }
  // Every curve bends as it runs out at least squares. A corner has the upright of an L after it.
  if (corner && curve.back().y() < std::log(corner->nuclear_norm) + kLeastRise) return std::nullopt;
  return corner;
}

}  // namespace randnet
