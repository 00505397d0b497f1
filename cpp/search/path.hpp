// Searches along alpha by held-out error, from the strongest penalty downwards. Each solve starts
// from the last.
#pragma once

#include <span>

#include "search/grid.hpp"
#include "validation/validator.hpp"

namespace randnet {

// What a rougher search found best.
struct Guess {
  double ridge;
  double singular_value;  // a typical one of W

  [[nodiscard]] double alpha(Penalty penalty) const {
    return penalty == Penalty::nuclear ? 2 * ridge * singular_value : ridge;
  }
};

// Goes on until the error has clearly turned up, the solution has stopped changing, or alpha sinks
// into rounding. Unless it is for a scorer, it may be dense only around its least error.
Path search_path(const Context& context, const PathSolver& solver, Validator& validator,
                 std::optional<Index> rank, bool for_scorer);
// A local search, from the grid's point nearest to `alpha` to the nearest minimum of the error.
Path search_near(const Context& context, const PathSolver& solver, Validator& validator,
                 std::optional<Index> rank, double alpha);

// The first point with the least error. An error that is not a number never wins.
const PathPoint& best_point(std::span<const PathPoint> path);
// The strongest alpha of a search that is as good as the best, and leaves a readout that is not 0.
const PathPoint& automatic_point(const Path& path);

}  // namespace randnet
