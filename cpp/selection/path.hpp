// Searches along alpha, from the strongest penalty that matters downwards, each solve warm-started.
#pragma once

#include "selection/validator.hpp"

namespace randnet {

using Path = std::vector<PathPoint>;

// What a rougher search found best.
struct Guess {
  double ridge;
  double singular_value;  // a typical one of W

  [[nodiscard]] double alpha(Penalty penalty) const {
    return penalty == Penalty::nuclear ? 2 * ridge * singular_value : ridge;
  }
};

// Goes on until the error has clearly turned up, has stopped changing, or alpha sinks into
// rounding.
Path search_path(const Context& context, const Problem& problem, Penalty penalty,
                 Validator& validator, std::optional<Index> rank);

// The same, but only from the grid's point nearest to `alpha` down to a least error.
Path search_near(const Context& context, const Problem& problem, Penalty penalty,
                 Validator& validator, std::optional<Index> rank, double alpha);

// Gives the user's score of a strength: one number, or one for each output.
using Judge = std::function<RowVector(const Strength&)>;

// Scores each point, and returns the best: among equals, that with the least error. With `extends`
// the path grows for as long as its last point has the best score alone.
PathPoint best_by_score(const Context& context, const Problem& problem, Penalty penalty,
                        Validator& validator, std::optional<Index> rank, const Judge& judge,
                        bool extends, Path& path);

// Ridge's best alpha for each output, among descending `alphas` or, without any, on a grid. `judge`
// may be empty. `error` gets the mean of what is least: squared errors, or else negated scores.
Strength best_for_each(const Context& context, const Problem& problem, Validator& validator,
                       const std::vector<double>& alphas, const Judge& judge, double& error);

// The first point with the least error. An error that is not a number never wins.
const PathPoint& best_point(std::span<const PathPoint> path);
// Of a search: the strongest alpha that is as good as the best, and leaves some readout.
const PathPoint& automatic_point(const Path& path);

// A path without errors, for the L-curve.
Path norm_path(const Context& context, Solver& solver, Index rank);

// Where the curve of log norm against log residual turns most sharply from flat to steep. Gives
// nothing if it never turns that way.
std::optional<PathPoint> lcurve_corner(const Path& path);

}  // namespace randnet
