#include "losses/preconditioner.hpp"

#include "support/random.hpp"

namespace randnet {

Preconditioner::Preconditioner(const Context& context, std::unique_ptr<System> system, Index most)
    : variance_(system->trace() / system->moments().weight) {
  const double weight = system->moments().weight;
  // Rounding may have hidden so much of any eigenvalue.
  const double least = std::max(system->residue(), 0.0);
  double rest = 0;
  if (system->dimension() <= most || variance_ == 0) {
    PathSolver solver(context, std::move(system), {});
    const Spectrum& spectrum = solver.diagonalise(context);
    values_ = spectrum.values.head(spectrum.resolved());
    vectors_ = solver.resolved_eigenvectors(context).leftCols(spectrum.resolved());
  } else {
    Random random(0, 0);
    Matrix sketch(system->width(), most);
    for (double& entry : sketch.reshaped()) entry = random.uniform();
    const Matrix basis = orthonormalize(context, system->apply(context, sketch));
    const Eigenpairs pairs =
        eigenpairs(context, multiply(context, basis.transpose(), system->apply(context, basis)));
    values_ = pairs.values;
    vectors_ = multiply(context, basis, pairs.vectors);
    rest = values_.minCoeff();
  }
  values_.conservativeResize(values_.size() + 1);
  values_.tail(1)[0] = rest;
  values_ = values_.cwiseMax(least) / weight;
}

Eigenpairs Preconditioner::leading(Index most) const {
  const Index resolved = (values_.array() > 1e-12 * values_[0]).count();
  const Index count = std::min({most, resolved, vectors_.cols()});
  return {values_.head(count), vectors_.leftCols(count)};
}

Preconditioner::Inverse::Inverse(const Preconditioner& of, const RowVector& curvatures,
                                 const RowVector& ridges, Index skipped)
    : vectors_(&of.vectors_) {
  // Directions that the ridge outweighs need not be told apart.
  const double faint = ridges.cwiseQuotient(curvatures).minCoeff() / 4;
  const Index count = std::clamp((of.values_.array() > faint).count(), skipped, of.vectors_.cols());
  of_rest_ = (of.values_[count] / 2 * curvatures + ridges).cwiseInverse();
  const Matrix along = of.values_.head(count).lazyProduct(curvatures).rowwise() + ridges;
  excess_ = along.cwiseInverse().rowwise() - of_rest_;
  excess_.topRows(skipped).rowwise() = -of_rest_;
}

Matrix Preconditioner::Inverse::times(const Context& context, const Matrix& columns) const {
  const Matrix along = multiply(context, basis().transpose(), columns).cwiseProduct(excess_);
  return columns * of_rest_.asDiagonal() + multiply(context, basis(), along);
}

Matrix Preconditioner::Inverse::forms(const Context& context, const Matrix& columns) const {
  const Matrix squares = multiply(context, basis().transpose(), columns).cwiseAbs2();
  const Vector lengths = columns.colwise().squaredNorm();
  return lengths.lazyProduct(of_rest_) + multiply(context, squares.transpose(), excess_);
}

}  // namespace randnet
