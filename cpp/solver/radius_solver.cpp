#include "solver/radius_solver.hpp"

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

Solution RadiusSolver::solve(const Context& context, const Strength& strength) {
  const std::unique_ptr<Solver> penalised = make_solver(path_);
  const System& system = path_.system();
  Solution inside = penalised->solve(context, {system.alpha_max(context)});
  if (system.has_zero_cross() || radius_ == 0) return inside;

  // Aim just inside, so that the search may end on either side of its goal.
  const double accuracy = std::clamp(1e-2 * path_.options().stopping.tolerance, 4e-15, 1e-11);
  const double goal = radius_ * (1 - accuracy);
  const double tolerance = 1e-3 * path_.options().stopping.tolerance;
  const auto probe = [&](double log_alpha) {
    const double alpha = std::exp(log_alpha);
    const Estimate estimate = path_.estimate(context, alpha, tolerance, Effort::polished);
    const double norm = singular_values(context, estimate.coordinates).sum();
    if (norm <= radius_) inside = path_.finish(context, alpha, estimate);
    return Probe{log_alpha, norm / goal - 1};
  };

  Probe high{std::log(system.alpha_max(context)), -1};
  Probe low = probe(high.log_alpha - std::log(10.0));
  for (int decades = 1; low.excess < 0 && decades < 19; ++decades) {
    if (decades == 6) {  // least squares needs the whole spectrum, so it is not tried first
      Solution free = penalised->solve(context, {});
      if (singular_values(context, free.weights).sum() <= radius_) return free;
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
  inside.certificate = certify_radius(context, system, radius_, inside.weights,
                                      system.residual(context, inside.weights));
  return path_.refine_for(context, inside) ? solve(context, strength) : inside;
}

}  // namespace randnet
