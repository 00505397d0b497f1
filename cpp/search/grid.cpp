#include "search/grid.hpp"

#include <algorithm>
#include <cmath>

namespace randnet {

AlphaGrid::AlphaGrid(const Context& context, const PathSolver& solver, Index per_decade)
    : per_decade_(per_decade) {
  constexpr Index kMostDecades = 18;
  const System& system = solver.system();
  const bool is_nuclear = solver.options().penalty == Penalty::nuclear;
  // At 100 trace(G), ridge has shrunk every direction a hundredfold.
  top_ = is_nuclear ? system.alpha_max(context) : 100 * system.trace();
  floor_ = std::max(system.disturbance(), (is_nuclear ? 1e-12 : 1e-14) * system.trace());
  size_ = system.has_zero_cross() ? 1 : kMostDecades * per_decade;
}

std::vector<double> AlphaGrid::alphas(Index first, Index count) const {
  std::vector<double> result;
  for (Index k = first; k < std::min(first + count, size_); ++k) {
    result.push_back(top_ *
                     std::pow(10, -static_cast<double>(k) / static_cast<double>(per_decade_)));
  }
  return result;
}

Index AlphaGrid::place_of(double alpha) const {
  const double place = static_cast<double>(per_decade_) * std::log10(top_ / alpha);
  return place > 0 ? nearest_index(std::min(place, static_cast<double>(size_ - 1))) : 0;
}

bool AlphaGrid::append(Path& path, const Path& points) const {
  for (const PathPoint& point : points) {
    if (point.least_ridge < floor_ && !path.empty()) return false;
    path.push_back(point);
  }
  return std::ssize(path) < size_;
}

bool has_stopped_changing(const Path& path, Index per_decade) {
  if (std::ssize(path) <= 2 * per_decade) return false;
  const PathPoint& earlier = path.end()[-1 - per_decade];
  const auto same = [](double a, double b) { return std::abs(a - b) <= 1e-7 * b; };
  const bool vanished = earlier.residual_norm < kVanishedResidual * path.front().residual_norm;
  return same(earlier.nuclear_norm, path.back().nuclear_norm) &&
         (vanished || same(earlier.residual_norm, path.back().residual_norm));
}

}  // namespace randnet
