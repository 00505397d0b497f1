// The choice of alpha at the corner of the L-curve, which needs no held-out rows.
#pragma once

#include "search/grid.hpp"

namespace randnet {

// The norms of W and of the residual along the grid, without held-out errors.
Path norm_path(const Context& context, PathSolver& solver, Index rank);

// Where the curve of log norm against log residual turns most sharply from flat to steep. Gives
// nothing if it never turns that way.
std::optional<PathPoint> lcurve_corner(const Path& path);

}  // namespace randnet
