// Rounding acts like a ridge, and is harmless beside a much larger one. Otherwise it can do harm in
// two ways: as noise in the scores, and by hiding the directions in which the features vary less
// than it does. A fit that needed those would not show it, since it cannot see them.
#include "fit/rounding.hpp"

#include <algorithm>
#include <cmath>

#include "moments/levels.hpp"
#include "support/random.hpp"

namespace randnet {
namespace {

constexpr double kSafeRatio = 20;        // of the ridge to the rounding
constexpr double kHarmlessNoise = 5e-3;  // of the squared error, which is 0.25% of its root

// The rounding of a block at its scale, as a multiple of the mean that the moments record.
double rounding_share(const Features& features, Index position) {
  const Block& block = features.map()->blocks()[position];
  if (block.is_exact && features.steps() == Steps::by_block) return 0;
  const double of_steps =
      has_grids(features) ? unit_rounding(features, block) / unit_rounding(features) : 1;
  return std::max(of_steps * std::pow(features.scale_of(position), 2), 1.0);
}

// The mean of 1 / (eigenvalue + ridge), by Hutchinson's estimate.
double mean_inverse(const Context& context, PathSolver& solver, double ridge) {
  if (solver.is_diagonalised()) return (solver.spectrum().values.array() + ridge).inverse().mean();
  Random random(0, 0);
  Matrix signs(solver.system().dimension(), 8);
  for (double& sign : signs.reshaped()) sign = random.below(2) == 0 ? 1 : -1;
  const Matrix solved = solver.inverse_at(context, ridge).apply(context, signs);
  return dot(signs, solved) / static_cast<double>(signs.size());
}

// Whether some combination of the block's columns varies by less than `least`. Constant columns do
// not count, since they get no weight.
bool is_collinear(const Context& context, const Symmetric& gram, const Block& block, double least) {
  Symmetric own = gram.principal(block.first, block.width);
  const Vector diagonal = own.diagonal();
  own.set_diagonal((diagonal.array() > 1e-4 * least).select(diagonal, 2 * least));
  return !Cholesky<double>::factor(context, own, -least);
}

// Inputs may be collinear, as the indicators of a category are. Their combination is then rounding
// alone, and a weak ridge lets it take a large weight. No training row shows that, but a new row
// outside their span does, such as one of a new category. Under this ridge, a step of one deviation
// that way moves a score by less than the residuals do.
double ridge_against_rounding(const Vector& diagonal, double rounding, const Block& block,
                              double rows) {
  return std::sqrt(diagonal.segment(block.first, block.width).mean() / rows * rounding);
}

// The rounding follows a row's step, and so may predict the targets better than noise would.
constexpr double kDamping = 10;

bool is_scaled_up(const Features& features, Index block) {
  return features.precision() != Precision::float64 &&
         features.map()->blocks()[block].may_dominate && features.scale_of(block) > 1;
}

double held_out_loss(const System& system, const Path& search) {
  return system.moments().weight * static_cast<double>(system.outputs()) * best_point(search).error;
}

// The loss that as many new rows would have: held out if it was, or else by GCV.
double loss_on_new_rows(const System& system, const Solution& solution, const Path& search,
                        std::optional<Index> rows, double unfitted_share) {
  const double loss = solution.certificate.loss;
  if (!search.empty()) return std::fmax(loss, held_out_loss(system, search));
  if (!rows) return loss;
  const double parameters = static_cast<double>(system.width()) * (1 - unfitted_share);
  return loss / std::pow(std::max(1 - parameters / static_cast<double>(*rows), 0.1), 2);
}

}  // namespace

void damp_rounding(const Features& features, Index rows, Moments& moments) {
  if (moments.rows) return;
  Vector diagonal = moments.gram.diagonal();
  for (Index k = 0; k < std::ssize(features.map()->blocks()); ++k) {
    if (!is_scaled_up(features, k)) continue;
    const Block& block = features.map()->blocks()[k];
    const double own = moments.disturbance() * rounding_share(features, k);
    diagonal.segment(block.first, block.width).array() +=
        kDamping * ridge_against_rounding(diagonal, own, block, static_cast<double>(rows));
  }
  moments.gram.set_diagonal(diagonal);
}

bool rounding_matters(const Context& context, PathSolver& solver, const Solution& solution,
                      const Path& search, const TrainingData& data, const Features& features) {
  const System& system = solver.system();
  const double rounding = system.disturbance();
  double noise = 0, coarsest = rounding;
  for (Index k = 0; k < std::ssize(features.map()->blocks()); ++k) {
    const Block& block = features.map()->blocks()[k];
    const double own = rounding * rounding_share(features, k);
    const double wanted =
        ridge_against_rounding(system.diagonal(), own, block, static_cast<double>(data.rows));
    const bool is_damped = is_scaled_up(features, k);
    const double size = solution.weights.middleRows(block.first, block.width).squaredNorm();
    // Damping costs only the large weights that cancel between nearly collinear inputs.
    const double variation = system.diagonal().segment(block.first, block.width).mean();
    const double cancelling = is_damped ? size - 10 * system.total_squares() / variation : 0;
    noise += own * size + kDamping * wanted * std::max(cancelling, 0.0);
    coarsest = std::max(coarsest, own);
    const bool are_inputs = block.may_dominate || features.map()->is_identity();
    if (are_inputs && !is_damped && !system.is_precise() && !system.is_dual() &&
        own + solution.least_ridge < wanted &&
        is_collinear(context, system.matrix().stored(), block, 4 * own)) {
      return true;
    }
  }
  // Not System::is_precise, which does not know that a block's scale multiplies its rounding.
  if (coarsest <= 1e-12 * system.trace()) return false;
  const bool is_weak = solution.least_ridge < kSafeRatio * coarsest;
  if (!system.is_dual()) {
    // If subtraction took most of G's digits, W may be small only because nothing is left to fit.
    if (is_weak && system.residue() > 1e-3 * system.diagonal().mean()) return true;
    // Precisions finer than int8 hide too few directions to justify the factorisation below.
    if (solver.options().precision != Precision::int8) {
      // If the held-out error had its minimum well above the rounding, no smaller ridge was wanted.
      const bool has_turned = !search.empty() && solution.least_ridge > 3 * rounding &&
                              best_point(search).error < search.back().error;
      return is_weak && noise > (has_turned ? kHarmlessNoise * held_out_loss(system, search)
                                            : 1e-3 * solution.certificate.loss);
    }
  }

  const double weakest =
      std::min(solution.least_ridge, search.empty() ? kInfinity : search.back().least_ridge);
  if (weakest >= kSafeRatio * coarsest) return false;
  const double ridge = std::max(weakest, rounding);
  // Centring leaves H H' one eigenvalue of zero, which hides nothing.
  const double empty = system.is_dual() && system.has_intercept() ? 1 / ridge : 0;
  const double inverse =
      mean_inverse(context, solver, ridge) - empty / static_cast<double>(system.dimension());
  if (kSafeRatio * rounding * inverse > 1) return true;
  // With fewer rows than features, new rows are far from the span of these, and noise is the lesser
  // part of their error.
  const auto rows = data.all_rows ? std::optional(data.rows) : std::nullopt;
  return is_weak && !system.is_dual() &&
         noise > kHarmlessNoise * loss_on_new_rows(system, solution, search, rows, ridge * inverse);
}

}  // namespace randnet
