#include "search/path.hpp"

#include <algorithm>
#include <cmath>

namespace randnet {
namespace {

// On a smaller system, every point of the grid costs next to nothing.
constexpr Index kLeastToSkip = 256;
// If weaker alphas can remove no more than this share of the training residual, they can hardly
// lower the held-out error.
constexpr double kNothingLeft = 5e-4;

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

bool has_ended(const Path& path, Index per_decade, bool cheap) {
  return has_turned_up(path, per_decade, cheap) || has_stopped_changing(path, per_decade) ||
         only_interpolates(path, per_decade);
}

// While the error changes steeply, a rough solution shows which way it goes.
double leeway_after(const Path& path) {
  constexpr double kMostLeeway = 0.03, kShareOfChange = 0.2;
  if (path.size() < 2) return 0;
  const double change = std::abs(path.back().error / path.end()[-2].error - 1);
  return std::isfinite(change) ? std::min(kShareOfChange * change, kMostLeeway) : 0;
}

// Whether the error is past its least, and the last step has hardly changed the fit.
bool is_on_plateau(const Path& path) {
  return &path.back() - &best_point(path) >= 2 &&
         path.back().residual_norm > (1 - 2 * kNothingLeft) * path.end()[-2].residual_norm;
}

// For a validator whose every alpha takes iterations.
Path search_in_steps(const Context& context, const PathSolver& solver, Validator& validator,
                     std::optional<Index> rank, Index per_decade, bool for_scorer) {
  const AlphaGrid grid(context, solver, per_decade);
  Path path;
  // Crossing a plateau takes several factorisations, and one can show that nothing lies beyond it.
  // At 8 bits the search goes on, since how far it gets tells whether rounding has hidden anything.
  bool may_look_ahead = !for_scorer && solver.options().precision != Precision::int8;
  std::optional<double> least_residual;
  const auto has_fitted_all = [&] {
    if (may_look_ahead && is_on_plateau(path) && path.back().least_ridge > 100 * grid.floor()) {
      may_look_ahead = false;
      least_residual = validator.residual_norm_at(context, grid.floor());
    }
    return least_residual > (1 - kNothingLeft) * path.back().residual_norm;
  };
  std::vector<bool> is_rough;
  const auto step = [&] {
    const double leeway = for_scorer ? 0 : leeway_after(path);
    is_rough.push_back(validator.allow_gap(leeway) && leeway > 0);
    return grid.append(path, validator.evaluate(context, grid.alphas(std::ssize(path), 1), rank));
  };
  while (step() && !has_ended(path, per_decade, false) && !has_fitted_all()) {
    context.report("alphas", std::ssize(path), 0);
  }
  validator.allow_gap(0);
  for (Index best = 0; is_rough[best = &automatic_point(path) - path.data()];) {
    path[best] = validator.evaluate(context, grid.alphas(best, 1), rank).front();
    is_rough[best] = false;
  }
  return path;
}

}  // namespace

Path search_path(const Context& context, const PathSolver& solver, Validator& validator,
                 std::optional<Index> rank, bool for_scorer) {
  const bool cheap = validator.is_cheap();
  // The ridge that a nuclear penalty amounts to falls up to twice as fast as its alpha.
  const Index finest =
      (cheap ? 4 : 3) + (solver.options().penalty == Penalty::nuclear ? (cheap ? 4 : 1) : 0);
  if (!cheap && !validator.rebuilds_each_call()) {
    return search_in_steps(context, solver, validator, rank, finest, for_scorer);
  }
  // Squared error is smooth in alpha, so every other point shows where its least is.
  const bool skips =
      !for_scorer && !validator.rebuilds_each_call() && solver.system().dimension() >= kLeastToSkip;
  const Index per_decade = skips ? finest / 2 : finest;
  const Index batch =
      validator.rebuilds_each_call() ? 6 * per_decade : std::max(per_decade, Index{4});
  const AlphaGrid grid(context, solver, per_decade);
  Path path;
  while (
      grid.append(path, validator.evaluate(context, grid.alphas(std::ssize(path), batch), rank)) &&
      !has_ended(path, per_decade, cheap) && !(skips && has_run_out(path, solver))) {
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
