#include "solver/fixed_directions.hpp"

#include "solver/newton.hpp"
#include "support/decompositions.hpp"

namespace randnet {

// Searches by GCV downwards from the mean eigenvalue, and stops well short of interpolation.
double ridge_for_directions(const Spectrum& spectrum, double rows) {
  const Eigen::ArrayXd g = spectrum.values;
  Eigen::ArrayXd squares = Eigen::ArrayXd::Zero(g.size());
  for (const auto column : spectrum.cross.colwise()) squares += column.array().square();
  double best = g.mean(), least = kInfinity;
  for (int step = 0; step < 20; ++step) {
    const double ridge = g.mean() * std::pow(3.0, -step);
    const double used = (g / (g + ridge)).sum() / rows;
    if (used > 0.5 || ridge < spectrum.cutoff) break;
    const double loss =
        spectrum.total_squares - (squares * (g + 2 * ridge) / (g + ridge).square()).sum();
    if (const double error = loss / std::pow(1 - used, 2); error < 0.999 * least) {
      least = error;
      best = ridge;
    }
  }
  return best;
}

FixedDirections::FixedDirections(const Context& context, const Spectrum& spectrum, double ridge,
                                 const Matrix& unseen)
    : cross_(spectrum.cross),
      is_implicit_(cross_.cols() > cross_.rows()),
      rotated_{spectrum.values, {}, spectrum.total_squares, spectrum.cutoff} {
  const Vector roots = (spectrum.values.array() + ridge).sqrt();
  if (!is_implicit_) {
    Matrix whitened = roots.cwiseInverse().asDiagonal() * cross_;
    if (unseen.size() > 0) whitened -= roots.cwiseInverse().asDiagonal() * unseen;
    vectors_ = eigenpairs(context, gram(context, whitened)).vectors;
    rotated_.cross = multiply(context, cross_, vectors_);
    return;
  }
  const Eigenpairs pairs =
      eigenpairs(context, roots.cwiseInverse().asDiagonal() * gram(context, cross_.transpose()) *
                              roots.cwiseInverse().asDiagonal());
  // Weaker directions are lost in the rounding of the squares.
  const Index kept = std::max((pairs.values.array() > 1e-13 * pairs.values[0]).count(), Index{1});
  const Vector lengths = pairs.values.head(kept).cwiseMax(1e-300).cwiseSqrt();
  const auto left = pairs.vectors.leftCols(kept);
  vectors_ = roots.cwiseInverse().asDiagonal() * left * lengths.cwiseInverse().asDiagonal();
  rotated_.cross = roots.asDiagonal() * left * lengths.asDiagonal();
}

Matrix FixedDirections::rotate(const Context& context, View<const double> rows) const {
  if (!is_implicit_) return multiply(context, rows, vectors_);
  return multiply(context, multiply(context, rows, cross_.transpose()), vectors_);
}

Matrix FixedDirections::in_outputs(const Context& context, View<const double> mixtures) const {
  const Matrix mixed = multiply(context, vectors_.leftCols(mixtures.rows), mixtures);
  return is_implicit_ ? multiply(context, cross_.transpose(), mixed) : mixed;
}

Vector FixedDirections::ridges(const Context& context, Penalty penalty, double alpha) const {
  if (penalty != Penalty::nuclear) return Vector::Constant(count(), alpha);
  const Vector all = best_ridges(context, rotated_, alpha);
  Index used = count();
  while (used > 1 && all[used - 1] == kInfinity) --used;
  return all.head(used);
}

Matrix FixedDirections::coordinates(const Vector& ridges) const {
  return ridge_for_each(rotated_, ridges);
}

}  // namespace randnet
