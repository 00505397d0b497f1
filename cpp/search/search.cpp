#include "search/search.hpp"

#include <algorithm>
#include <limits>

namespace randnet {

namespace {

Strength strength_at(const PathPoint& point, std::optional<Index> rank) {
  return {point.alpha, rank.value_or(std::max(point.rank, Index{1}))};
}

// Scores each point, and returns the best: among equals, that with the least error. Without a list
// of candidates, the path grows for as long as its last point alone has the best score.
PathPoint best_by_score(const Context& context, const PathSolver& solver, Validator& validator,
                        const Search& search, const Scorer& scorer, Path& path) {
  const AlphaGrid grid(context, solver, 3);
  const auto key = [](const PathPoint& point) {
    const bool counts = point.rank > 0 && point.score > -kInfinity;
    return std::pair(counts ? point.score.value_or(0) : -kInfinity, -point.error);
  };
  std::size_t best = 0;
  for (std::size_t k = 0; k < path.size(); ++k) {
    PathPoint& point = path[k];
    point.score = scorer(strength_at(point, search.rank))[0];
    const bool gains = key(point).first > key(path[best]).first;
    if (key(point) > key(path[best])) best = k;
    if (!search.candidates.empty() || !gains || k + 1 < path.size()) continue;
    const Path next =
        validator.evaluate(context, grid.alphas(grid.place_of(point.alpha) + 1, 1), search.rank);
    if (!next.empty() && next[0].least_ridge >= grid.floor()) path.push_back(next[0]);
  }
  return path[best];
}

Choice choose_for_all(const Context& context, const PathSolver& solver, Validator& validator,
                      const Search& search, const std::optional<Guess>& guess,
                      const Scorer& scorer) {
  const std::vector<double> alphas(search.candidates.rbegin(), search.candidates.rend());
  Path path;
  if (!alphas.empty()) {
    path = validator.evaluate(context, alphas, search.rank);
  } else if (guess && !solver.is_spectral() && !validator.rebuilds_each_call() && !scorer) {
    const double alpha = guess->alpha(solver.options().penalty);
    path = search_near(context, solver, validator, search.rank, alpha);
  } else {
    path = search_path(context, solver, validator, search.rank, scorer != nullptr);
  }
  PathPoint best = alphas.empty() ? automatic_point(path) : best_point(path);
  if (scorer) best = best_by_score(context, solver, validator, search, scorer, path);
  return {strength_at(best, search.rank), best.error, std::move(path)};
}

// Ridge's best alpha for each output.
Choice choose_for_each(const Context& context, const PathSolver& solver, Validator& validator,
                       const Search& search, const Scorer& scorer) {
  constexpr Index kPerDecade = 3;
  const System& system = solver.system();
  const AlphaGrid grid(context, solver, kPerDecade);
  const Index batch = kPerDecade * (validator.rebuilds_each_call() ? 9 : 1);
  const double mean_eigenvalue = system.trace() / static_cast<double>(system.dimension());
  const bool is_free = search.candidates.empty();
  // On a plateau rounding would decide, so a search without candidates takes a weaker alpha only
  // for a real gain.
  const double gain = is_free ? 1e-6 : 0;

  std::vector<double> next(search.candidates.rbegin(), search.candidates.rend());
  if (is_free) next = grid.alphas(0, batch);
  RowVector each = RowVector::Constant(system.outputs(), next.front());
  RowVector least = RowVector::Constant(system.outputs(), std::numeric_limits<double>::max());
  for (Index done = batch;; done += batch) {
    if (is_free && !system.has_zero_cross()) {
      std::erase_if(next, [&](double alpha) { return alpha < grid.floor(); });
    }
    if (next.empty()) break;
    const Matrix errors = scorer ? Matrix() : validator.errors_by_output(context, next);
    for (Index k = 0; k < std::ssize(next); ++k) {
      const RowVector found = scorer ? RowVector(-scorer({next[k]})) : RowVector(errors.row(k));
      const auto wins = (found.array() < least.array() - gain * least.array().abs()).eval();
      each = wins.select(next[k], each);
      least = wins.select(found, least);
    }
    if (!is_free || 30 * next.back() < std::min(each.minCoeff(), mean_eigenvalue)) break;
    next = grid.alphas(done, batch);
  }
  return {{each.minCoeff(), system.outputs(), each}, least.mean()};
}

}  // namespace

Choice choose_strength(const Context& context, const PathSolver& solver, Validator& validator,
                       const Search& search, const std::optional<Guess>& guess,
                       const Scorer& scorer) {
  return search.is_per_output ? choose_for_each(context, solver, validator, search, scorer)
                              : choose_for_all(context, solver, validator, search, guess, scorer);
}

double alpha_by_rule(const Context& context, const PathSolver& solver) {
  const System& system = solver.system();
  if (solver.options().penalty == Penalty::nuclear) {
    return kNuclearShareByRule * system.alpha_max(context);
  }
  return system.trace() / static_cast<double>(system.dimension());
}

}  // namespace randnet
