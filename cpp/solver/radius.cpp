#include "solver/radius.hpp"

#include <algorithm>
#include <cmath>

#include "support/decompositions.hpp"

namespace randnet {
namespace {

struct Probe {
  double log_alpha;
  double excess;  // the norm over the radius, less 1
};

}  // namespace

Solution solve_within_radius(const Context& context, Solver& solver, double radius) {
  const Problem& problem = solver.problem();
  Solution inside = solver.solve(context, problem.alpha_max(context), 0);
  if (problem.is_flat() || radius == 0) return inside;

  // Aim just inside, so that the search may end on either side of its goal.
  const double accuracy = std::clamp(1e-2 * solver.options().stopping.tolerance, 4e-15, 1e-11);
  const double goal = radius * (1 - accuracy);
  const double tolerance = 1e-3 * solver.options().stopping.tolerance;
  const auto probe = [&](double log_alpha) {
    const double alpha = std::exp(log_alpha);
    const Estimate estimate = solver.estimate(context, alpha, tolerance, Effort::polished);
    const double norm = singular_values(context, estimate.coordinates).sum();
    if (norm <= radius) inside = solver.finish(context, alpha, estimate);
    return Probe{log_alpha, norm / goal - 1};
  };

  Probe high{std::log(problem.alpha_max(context)), -1};
  Probe low = probe(high.log_alpha - std::log(10.0));
  for (int decades = 1; low.excess < 0 && decades < 19; ++decades) {
    if (decades == 6) {  // least squares needs the whole spectrum, so it is not tried first
      Solution free = solver.solve(context, 0, 0);
      if (singular_values(context, free.weights).sum() <= radius) return free;
    }
    high = low;
    low = probe(high.log_alpha - std::log(10.0));
  }

  // The Illinois method: false position, halving the value at an end that stays put.
  for (int step = 0, last_side = 0; step < 60 && low.excess >= 0; ++step) {
    const double share = low.excess / (low.excess - high.excess);
    const Probe next = probe(std::lerp(low.log_alpha, high.log_alpha, share));
    if (std::abs(next.excess) < accuracy || high.log_alpha - low.log_alpha < 1e-14) break;
    const int side = next.excess > 0 ? 1 : -1;
    (side > 0 ? low : high) = next;
    if (side == last_side) (side > 0 ? high : low).excess /= 2;
    last_side = side;
  }
  inside.certificate = certify_radius(context, problem, radius, inside.weights,
                                      problem.residual(context, inside.weights));
  return solver.sharpen_for(context, inside) ? solve_within_radius(context, solver, radius)
                                             : inside;
}

}  // namespace randnet
