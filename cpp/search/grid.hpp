// The alphas that a search may try, and the path of those that it has tried.
#pragma once

#include <vector>

#include "validation/path_point.hpp"

namespace randnet {

using Path = std::vector<PathPoint>;

// A residual below this share of that under the strongest penalty is only the rounding of the loss.
inline constexpr double kVanishedResidual = 1e-6;

// A geometric sequence, from the strongest alpha that matters down to the rounding of G.
class AlphaGrid {
 public:
  AlphaGrid(const Context& context, const PathSolver& solver, Index per_decade);

  [[nodiscard]] std::vector<double> alphas(Index first, Index count) const;
  // The position of the grid's point nearest to `alpha`.
  [[nodiscard]] Index place_of(double alpha) const;
  // The least ridge that rounding does not swamp.
  [[nodiscard]] double floor() const { return floor_; }
  // Adds the points that lie above the floor, and says whether the grid goes on.
  bool append(Path& path, const Path& points) const;

 private:
  double top_, floor_;
  Index per_decade_, size_;
};

// Whether the last decade of alpha has left the solution as it was.
bool has_stopped_changing(const Path& path, Index per_decade);

}  // namespace randnet
