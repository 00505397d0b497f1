#include "solver/subspace.hpp"

#include <algorithm>
#include <cmath>

#include "solver/certificate.hpp"
#include "solver/newton.hpp"
#include "support/decompositions.hpp"

namespace randnet {
namespace {

constexpr std::size_t kRecentSolutions = 4;
// Rounds without a halving of the gap, after which the caller should diagonalise G after all.
constexpr int kPatience = 15;
// The expected ratio of successive duality gaps under a new preconditioner, when the ridge is far
// above its shift.
constexpr double kExpectedProgress = 0.3;

void append_columns(Matrix& matrix, const Matrix& columns) {
  matrix.conservativeResize(columns.rows(), matrix.cols() + columns.cols());
  matrix.rightCols(columns.cols()) = columns;
}

// The ridge along the directions that carry most of W.
double typical_ridge(const Estimate& estimate) {
  const Vector scales = estimate.ridges[0] * estimate.ridges.cwiseInverse();
  return estimate.ridges[0] * scales.sum() / scales.squaredNorm();
}

}  // namespace

Subspace::Subspace(const Context& context, const System& system, const Matrix& seed,
                   std::shared_ptr<const ShiftedInverse>& inverse)
    : system_(system), inverse_(inverse), seeded_(seed.size() > 0) {
  Matrix vectors = system.right_sides();
  // At a solution, A is the residual T - H W over the ridges.
  if (seeded_) append_columns(vectors, system.from_weights(context, seed));
  extend(context, std::move(vectors));
}

bool Subspace::extend(const Context& context, Matrix vectors) {
  const Matrix added = orthonormalize(context, std::move(vectors), basis_);
  if (added.cols() == 0) return false;
  append_columns(basis_, added);
  append_columns(image_, system_.matrix().times(context, added));
  // Only the lower triangle is read.
  projected_.conservativeResizeLike(Matrix::Zero(basis_.cols(), basis_.cols()));
  projected_.bottomRows(added.cols()) =
      multiply(context, image_.rightCols(added.cols()).transpose(), basis_);
  sides_.conservativeResize(basis_.cols(), system_.outputs());
  sides_.bottomRows(added.cols()) = multiply(context, added.transpose(), system_.right_sides());
  diagonalise(context);
  return true;
}

void Subspace::diagonalise(const Context& context) {
  spectrum_ = system_.spectrum_of(context, projected_, sides_);
}

void Subspace::restart(const Context& context, Matrix kept) {
  for (Matrix& solution : recent_) {
    solution.conservativeResizeLike(Matrix::Zero(basis_.cols(), solution.cols()));
    append_columns(kept, solution);
  }
  // The solutions are nearly parallel, and their small differences are what is worth keeping.
  for (auto column : kept.colwise()) column.stableNormalize();
  const Matrix rotation = svd(context, kept).left;
  for (Matrix& solution : recent_) solution = multiply(context, rotation.transpose(), solution);
  basis_ = multiply(context, basis_, rotation);
  image_ = multiply(context, image_, rotation);
  projected_ = multiply(context, basis_.transpose(), image_);
  sides_ = multiply(context, rotation.transpose(), sides_);
}

double Subspace::best_shift(double ridge, double previous_ridge) const {
  // An unconverged W is too small, so it overstates the ridge, and more so the faster the ridge is
  // still falling.
  const double expected = ridge / std::clamp(std::pow(previous_ridge / ridge, 5), 1.0, 10.0);
  if (solves_ == 1) return expected;
  // A path continues to smaller alphas. Its error changes little below the bulk of the eigenvalues,
  // so a shift there serves all the alphas to come.
  const double outside = std::max(system_.trace() - spectrum_.values.sum(), 0.0);
  const auto directions = static_cast<double>(system_.dimension());
  return std::clamp(outside / directions / 10, expected / 300, expected / 3);
}

void Subspace::choose_shift(const Context& context, const Estimate& estimate, int round) {
  if (estimate.active() == 0) return;
  const double least = 1e-12 * system_.trace();
  const double ridge = std::max(typical_ridge(estimate), least);
  const double previous_ridge = round > 1 ? ridge_ : ridge;
  ridge_ = ridge;
  // About how many rounds cost as much as a factorisation. Spending that many first wastes at most
  // half of the time, whether or not the factorisation turns out to be needed.
  const Index worth = std::max(system_.dimension() / (24 * system_.outputs() + 360), Index{2});
  const bool spent = ++rounds_with_shift_ > worth;
  if (inverse_) {
    const double misfit = std::abs(std::log(inverse_->shift() / ridge));
    if (!spent || round < (ridge < inverse_->shift() ? 3 : worth) || misfit < std::log(6.0)) return;
  } else {
    const bool ill_conditioned = spectrum_.values[0] > 50 * ridge;
    const bool ridge_known = seeded_ || rounds_with_shift_ >= 3;
    if (!spent && !(ill_conditioned && ridge_known)) return;
  }
  inverse_.reset();
  const double shift = std::max(best_shift(ridge, previous_ridge), least);
  inverse_ = std::make_shared<ShiftedInverse>(context, system_, shift);
  rounds_with_shift_ = 0;
  progress_[1] = kExpectedProgress;
}

// The optimum within the basis is the value of a feasible point of the whole dual problem, and the
// true objective exceeds it by the square of the residual outside the basis. That bounds the gap
// without H. The full certificate is looser by about the condition number, so it is computed only
// once it is likely to meet the tolerance.
double Subspace::gap_in_dual(const Context& context, Penalty penalty, double alpha,
                             const Estimate& estimate, const Matrix& outer_residual,
                             double certify_below) const {
  const Matrix& coordinates = estimate.coordinates;
  const double size = penalty == Penalty::nuclear ? singular_values(context, coordinates).sum()
                                                  : coordinates.squaredNorm();
  const double gap = outer_residual.squaredNorm() / (spectrum_.loss(coordinates) + alpha * size);
  if (certify_below == 0) return gap;
  const double expected = gap * (1 + spectrum_.values[0] / estimate.ridges[0]);
  if (expected > certify_below) return std::min(expected, 1.0);
  const Matrix weights = system_.to_weights(context, unknowns(context, coordinates));
  return certify(context, system_, penalty, alpha, weights, system_.residual(context, weights))
      .duality_gap;
}

Estimate Subspace::solve(const Context& context, Penalty penalty, double alpha,
                         const Stopping& stopping, Effort effort) {
  const Index outputs = system_.outputs();
  const Index largest_basis = std::max({12 * outputs, system_.dimension() / 16, Index{64}});
  const NewtonOptions inner{{stopping.tolerance / 100, 100}};
  std::vector<double> gaps;
  ++solves_;
  bool preconditioned = false;
  for (int round = 1;; ++round) {
    Estimate estimate = penalty == Penalty::nuclear
                            ? newton(context, spectrum_, alpha, inner, directions_)
                            : ridge_estimate(spectrum_, alpha);
    directions_ = estimate.directions;
    const Matrix solution = spectrum_.unknowns(context, estimate.coordinates);
    Matrix residual = system_.right_sides() - multiply(context, image_, solution);
    const auto keep_outer_part = [&] {
      Matrix inner_part = multiply(context, basis_.transpose(), residual);
      gemm<double>(context, residual, basis_, inner_part, -1, 1);
      return inner_part;
    };
    if (system_.is_dual()) {
      keep_outer_part();
      const double certify_below = effort == Effort::rough ? 0 : stopping.tolerance;
      gaps.push_back(gap_in_dual(context, penalty, alpha, estimate, residual, certify_below));
    } else {
      const Matrix weights = multiply(context, basis_, solution);
      gaps.push_back(certify(context, system_, penalty, alpha, weights, residual).duality_gap);
    }
    estimate.duality_gaps = gaps;
    const bool stalled = round > 2 * kPatience && gaps.back() > gaps[round - kPatience] / 2;
    if (gaps.back() <= stopping.tolerance || round >= stopping.max_iterations || stalled) {
      return estimate;
    }

    recent_.push_back(solution);
    if (recent_.size() > kRecentSolutions) recent_.pop_front();
    // A restart must keep these vectors. In the dual they are T, since a solution is accurate only
    // if T lies within the basis.
    const Matrix essential = system_.is_dual() ? sides_ : keep_outer_part();
    choose_shift(context, estimate, round);
    const bool restarted = basis_.cols() + outputs > largest_basis;
    if (restarted) restart(context, essential);
    // Far above the shift, the inverse may do less good than no preconditioner.
    if (round > 1) progress_[preconditioned ? 1 : 0] = gaps[round - 1] / gaps[round - 2];
    preconditioned = inverse_ && (ridge_ < 20 * inverse_->shift() || progress_[1] < progress_[0]);
    if (extend(context, preconditioned ? inverse_->apply(context, residual) : residual)) continue;
    if (!restarted) return estimate;
    diagonalise(context);
  }
}

Matrix Subspace::unknowns(const Context& context, const Matrix& coordinates) const {
  return multiply(context, basis_, spectrum_.unknowns(context, coordinates));
}

}  // namespace randnet
