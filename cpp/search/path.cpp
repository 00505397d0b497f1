#include "search/path.hpp"

#include <algorithm>
#include <cmath>

namespace randnet {
namespace {

// On a smaller system, every point of the grid costs next to nothing.
constexpr Index kLeastToSkip = 256;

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

// Whether the error has risen from its least, and no ridge is left that a weaker alpha could lift.
bool has_run_out(const Path& path, const PathSolver& solver) {
  if (!solver.is_diagonalised()) return false;
  const Spectrum& spectrum = solver.spectrum();
  const PathPoint &best = best_point(path), &last = path.back();
  return last.error > 1.01 * best.error && last.rank == path.end()[-2].rank &&
         last.least_ridge < 0.03 * spectrum.values.minCoeff();
}

// Adds the points of `fine`, which has two for each of the path's, on either side of the best.
void refine_around_best(const Context& context, const AlphaGrid& fine, Validator& validator,
                        std::optional<Index> rank, Path& path) {
  const Index best = &automatic_point(path) - path.data();
  std::vector<double> alphas;
  if (best > 0) alphas = fine.alphas(2 * best - 1, 1);
  for (const double alpha : fine.alphas(2 * best + 1, 1)) alphas.push_back(alpha);
  fine.append(path, validator.evaluate(context, alphas, rank));
  std::ranges::sort(path, std::greater(), &PathPoint::alpha);
}

}  // namespace

Path search_path(const Context& context, const PathSolver& solver, Validator& validator,
                 std::optional<Index> rank, bool for_scorer) {
  const bool cheap = validator.is_cheap();
  // The ridge that a nuclear penalty amounts to falls up to twice as fast as its alpha.
  const Index finest =
      (cheap ? 4 : 3) + (solver.options().penalty == Penalty::nuclear ? (cheap ? 4 : 1) : 0);
  // Squared error is smooth in alpha, so every other point shows where its least is.
  const bool skips = cheap && !for_scorer && !validator.rebuilds_each_call() &&
                     solver.system().dimension() >= kLeastToSkip;
  const Index per_decade = skips ? finest / 2 : finest;
  const Index batch = validator.rebuilds_each_call() ? 6 * per_decade
                                                     : (cheap ? std::max(per_decade, Index{4}) : 1);
  const AlphaGrid grid(context, solver, per_decade);
  Path path;
  while (
      grid.append(path, validator.evaluate(context, grid.alphas(std::ssize(path), batch), rank)) &&
      !has_turned_up(path, per_decade, cheap) && !has_stopped_changing(path, per_decade) &&
      !only_interpolates(path, per_decade) && !(skips && has_run_out(path, solver))) {
    context.report("alphas", std::ssize(path), 0);
  }
  if (skips && path.size() > 1) {
    refine_around_best(context, AlphaGrid(context, solver, finest), validator, rank, path);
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
