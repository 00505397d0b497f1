#include "rivals/box_problem.hpp"

#include <numeric>
#include <vector>

#include "rivals/active_factor.hpp"
#include "support/random.hpp"

namespace randnet {
namespace {

// One multiplier at a time, as in Bai et al. A fixed order is slow when the rows are correlated.
bool descend_by_coordinates(const Context& context, const Matrix& kernel, BoxPoint& point,
                            double tolerance) {
  const Index size = kernel.rows();
  std::vector<Index> order(size);
  std::iota(order.begin(), order.end(), 0);
  Random random(0, size);
  // About the cost of the factorisation that follows if these sweeps do not suffice.
  for (Index sweep = 0; sweep < 10 + size / 8; ++sweep) {
    if (size > 256) context.check_interrupt();
    for (Index k = 0; k < size; ++k) {
      std::swap(order[k], order[k + random.below(size - k)]);
      const Index i = order[k];
      if (point.violation(i) <= tolerance / 4) continue;
      const double target = point.x[i] - point.gradient[i] / std::max(kernel(i, i), 1e-300);
      const double moved = std::clamp(target, point.lower[i], point.upper[i]);
      point.gradient += (moved - point.x[i]) * kernel.col(i);
      point.x[i] = moved;
    }
    if (point.violation(point.worst()) <= tolerance) return true;
  }
  return false;
}

// Newton steps on the multipliers that are off their bounds. The number of steps does not grow with
// K's condition number. The ridge makes a step along a null direction long, so that it ends on a
// bound.
void descend_by_faces(const Context& context, const Matrix& kernel, BoxPoint& point,
                      double tolerance, double noise) {
  const Index size = kernel.rows();
  ActiveFactor factor(size);
  std::vector<Index> face;
  const auto release = [&](Index i) {
    const double ridge = noise * kernel(i, i);
    const bool added = factor.append(kernel.col(i)(face), kernel(i, i) + ridge, ridge / 16);
    if (added) face.push_back(i);
    return added;
  };
  for (Index i = 0; i < size; ++i) {
    if (i % 64 == 0) context.check_interrupt();
    if (point.is_free(i)) release(i);
  }

  for (Index iteration = 0; iteration < 10 * size; ++iteration) {
    if (iteration % 16 == 0) context.check_interrupt();
    const Vector direction = -factor.solve(point.gradient(face));
    double length = 1;
    Index blocking = -1;
    const auto bound = [&](Index k) {
      return direction[k] > 0 ? point.upper[face[k]] : point.lower[face[k]];
    };
    for (Index k = 0; k < direction.size(); ++k) {
      if (direction[k] == 0) continue;
      const double room = (bound(k) - point.x[face[k]]) / direction[k];
      if (room < length) {
        length = room;
        blocking = k;
      }
    }
    for (Index k = 0; k < direction.size(); ++k) {
      const Index i = face[k];
      const double target = k == blocking ? bound(k) : point.x[i] + length * direction[k];
      const double moved = std::clamp(target, point.lower[i], point.upper[i]);
      point.gradient += (moved - point.x[i]) * kernel.col(i);
      point.x[i] = moved;
    }
    if (blocking >= 0) {
      factor.remove(blocking);
      face.erase(face.begin() + blocking);
      continue;
    }
    const Index worst = point.worst();
    if (point.violation(worst) <= tolerance) return;
    if (std::find(face.begin(), face.end(), worst) == face.end() && !release(worst)) return;
  }
}

}  // namespace

void improve(const Context& context, const Matrix& kernel, BoxPoint& point, double tolerance,
             double noise) {
  if (!descend_by_coordinates(context, kernel, point, tolerance)) {
    descend_by_faces(context, kernel, point, tolerance, noise);
  }
}

}  // namespace randnet
