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

Subspace::Subspace(const Context& context, const Problem& problem, const Matrix& seed)
    : problem_(problem), seeded_(seed.size() > 0) {
  Matrix vectors = problem.cross();
  if (seeded_) append_columns(vectors, seed);
  extend(context, std::move(vectors));
}

bool Subspace::extend(const Context& context, Matrix vectors) {
  const Matrix added = orthonormalize(context, std::move(vectors), basis_);
  if (added.cols() == 0) return false;
  append_columns(basis_, added);
  append_columns(image_, problem_.apply(context, added));
  // Only the lower triangle is read.
  projected_.conservativeResizeLike(Matrix::Zero(basis_.cols(), basis_.cols()));
  projected_.bottomRows(added.cols()) =
      multiply(context, image_.rightCols(added.cols()).transpose(), basis_);
  diagonalise(context);
  return true;
}

void Subspace::diagonalise(const Context& context) {
  const Matrix cross = multiply(context, basis_.transpose(), problem_.cross());
  spectrum_ = eigen_spectrum(context, projected_, cross, problem_.energy());
}

void Subspace::restart(const Context& context, const Matrix& inner_residual) {
  Matrix kept = inner_residual;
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
}

void Subspace::choose_shift(const Context& context, const Estimate& estimate, int round) {
  if (estimate.active() == 0) return;
  const double ridge = std::max(typical_ridge(estimate), 1e-12 * problem_.trace());
  // About how many rounds cost as much as a factorisation. Spending that many first wastes at most
  // half of the time, whether or not the factorisation turns out to be needed.
  const Index worth = std::max(problem_.dimension() / (24 * problem_.outputs() + 360), Index{2});
  const bool spent = ++rounds_with_shift_ > worth;
  if (inverse_) {
    const double misfit = std::abs(std::log(inverse_->shift() / ridge));
    if (!spent || round < 3 || misfit < std::log(6.0)) return;
  } else {
    const bool ill_conditioned = spectrum_.values[0] > 50 * ridge;
    // An unfinished W is too small, and overstates the ridge; a few plain rounds bring it near.
    const bool ridge_known = seeded_ || rounds_with_shift_ >= 3;
    if (!spent && !(ill_conditioned && ridge_known)) return;
  }
  // The ridge only falls from here: as W grows, and as a path goes on.
  inverse_.reset();
  inverse_.emplace(context, problem_, seeded_ ? ridge : ridge / 3);
  rounds_with_shift_ = 0;
}

Estimate Subspace::solve(const Context& context, Penalty penalty, double alpha,
                         const Stopping& stopping) {
  const Index outputs = problem_.outputs();
  const Index largest_basis = std::max({12 * outputs, problem_.dimension() / 16, Index{64}});
  const NewtonOptions inner{{stopping.tolerance / 100, 100}};
  std::vector<double> gaps;
  for (int round = 1;; ++round) {
    Estimate estimate = penalty == Penalty::nuclear
                            ? newton(context, spectrum_, alpha, inner, directions_)
                            : ridge_estimate(spectrum_, alpha);
    directions_ = estimate.directions;
    const Matrix solution = multiply(context, spectrum_.vectors, estimate.coordinates);
    const Matrix weights = multiply(context, basis_, solution);
    Matrix residual = problem_.cross() - multiply(context, image_, solution);
    gaps.push_back(certify(context, problem_, penalty, alpha, weights, residual).gap);
    estimate.gaps = gaps;
    const bool stalled = round > 2 * kPatience && gaps.back() > gaps[round - kPatience] / 2;
    if (gaps.back() <= stopping.tolerance || round >= stopping.max_iterations || stalled) {
      return estimate;
    }

    recent_.push_back(solution);
    if (recent_.size() > kRecentSolutions) recent_.pop_front();
    const Matrix inner_residual = multiply(context, basis_.transpose(), residual);
    gemm<double>(context, residual, basis_, inner_residual, -1, 1);
    choose_shift(context, estimate, round);
    const bool restarted = basis_.cols() + outputs > largest_basis;
    if (restarted) restart(context, inner_residual);
    if (extend(context, inverse_ ? inverse_->apply(context, residual) : residual)) continue;
    if (!restarted) return estimate;
    diagonalise(context);
  }
}

Matrix Subspace::expand(const Context& context, const Matrix& coordinates) const {
  return multiply(context, basis_, multiply(context, spectrum_.vectors, coordinates));
}

}  // namespace randnet
