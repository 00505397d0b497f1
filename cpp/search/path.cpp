#include "search/path.hpp"

#include <algorithm>
#include <cmath>

namespace randnet {
namespace {

// Whether the last decade of alpha has shrunk the training residual, but changed neither the norm
// of W nor the held-out error.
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

Path search_path(const Context& context, const PathSolver& solver, Validator& validator,
                 std::optional<Index> rank) {
  const bool cheap = validator.is_cheap();
  // The ridge that a nuclear penalty amounts to falls up to twice as fast as its alpha.
  const Index per_decade =
      (cheap ? 4 : 3) + (solver.options().penalty == Penalty::nuclear ? (cheap ? 4 : 1) : 0);
  const Index batch = validator.rebuilds_each_call() ? 6 * per_decade : (cheap ? per_decade : 1);
  const AlphaGrid grid(context, solver, per_decade);
  Path path;
  while (
      grid.append(path, validator.evaluate(context, grid.alphas(std::ssize(path), batch), rank)) &&
      !has_turned_up(path, per_decade, cheap) && !has_stopped_changing(path, per_decade) &&
      !only_interpolates(path, per_decade)) {
    context.report("alphas", std::ssize(path), 0);
  }
  return path;
}

Path search_near(const Context& context, const PathSolver& solver, Validator& validator,
                 std::optional<Index> rank, double alpha) {
  const AlphaGrid grid(context, solver, solver.options().penalty == Penalty::nuclear ? 4 : 3);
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

const PathPoint& best_point(std::span<const PathPoint> path) {
  return *std::min_element(path.begin(), path.end(), [](const PathPoint& a, const PathPoint& b) {
    return a.error < b.error || (std::isnan(b.error) && !std::isnan(a.error));
  });
}

const PathPoint& automatic_point(const Path& path) {
  // W = 0 is skipped: it cannot even rank rows, and the next alpha's error is hardly larger.
  const auto points = std::span(path).subspan(path.size() > 1 && path.front().rank == 0 ? 1 : 0);
  const PathPoint& best = best_point(points);
  // On a plateau rounding would decide, and often for an alpha too small to tame the weights.
  return *std::ranges::find_if(points, [&](const PathPoint& point) {
    return &point == &best || point.error <= (1 + 1e-6) * best.error;
  });
}

}  // namespace randnet
