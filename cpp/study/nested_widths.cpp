#include "study/nested_widths.hpp"

#include <algorithm>
#include <cmath>

#include "moments/accumulate.hpp"
#include "solver/newton.hpp"
#include "support/decompositions.hpp"

namespace randnet {
namespace {

// Singular values below this share of the largest count as zero, as in System::svd_of.
double singular_cutoff(Index width) {
  return kEpsilon * std::max(static_cast<double>(width), 64.0);
}

// Solves with the leading block of an upper triangle that has the size of `x`.
Vector back_substitute(const Matrix& upper, Vector x) {
  for (Index j = x.size() - 1; j >= 0; --j) {
    x[j] /= upper(j, j);
    x.head(j) -= x[j] * upper.col(j).head(j);
  }
  return x;
}

// The width up to which ||R||_F ||R^-1||_F proves that the pseudoinverse would drop nothing.
Index widest_invertible(const Context& context, const Matrix& upper, Index units) {
  double squares = 0;
  double inverse_squares = 0;
  for (Index j = 0; j < units; ++j) {
    context.check_interrupt();
    squares += upper.col(j).head(j + 1).squaredNorm();
    inverse_squares += back_substitute(upper, Vector::Unit(j + 1, j)).squaredNorm();
    if (!(std::sqrt(squares * inverse_squares) * singular_cutoff(j + 1) < 1)) return j;
  }
  return units;
}

Matrix least_norm_solution(const Context& context, const Matrix& features, const Matrix& targets) {
  const Svd parts = svd(context, features);
  const double least = singular_cutoff(features.cols()) * parts.values[0];
  const Index rank = (parts.values.array() > least).count();
  if (rank == 0) return Matrix::Zero(features.cols(), targets.cols());
  Matrix coordinates = multiply(context, parts.left.leftCols(rank).transpose(), targets);
  coordinates.array().colwise() /= parts.values.head(rank).array();
  return multiply(context, parts.right.leftCols(rank), coordinates);
}

RowVector weighted_mean(const Context& context, const Rows& rows, const Vector& weights) {
  return multiply(context, weights.transpose(), rows.read()) / weights.sum();
}

}  // namespace

NestedWidths::NestedWidths(const Context& context, const Dataset& data, Penalty penalty,
                           bool fit_intercept, const Stopping& stopping)
    : penalty_(penalty),
      stopping_(stopping),
      factor_(triangular_factor(context,
                                Features(identity_map(data.inputs.cols()), Precision::float64),
                                data, fit_intercept)),
      feature_origin_(RowVector::Zero(data.inputs.cols())),
      target_origin_(RowVector::Zero(data.targets.cols())) {
  const Vector weights = data.read_weights();
  if (fit_intercept) {
    feature_origin_ = weighted_mean(context, data.inputs, weights);
    target_origin_ = weighted_mean(context, data.targets, weights);
  }
  if (data.rows() >= units()) return;
  few_rows_.resize(data.rows(), factor_.cols());
  few_rows_ << data.inputs.read().rowwise() - feature_origin_,
      data.targets.read().rowwise() - target_origin_;
  few_rows_.array().colwise() *= weights.array().sqrt();
}

void NestedWidths::check(const Rows& features, std::span<const Index> widths) const {
  require(features.cols() == units(), "The features do not have the fitted width.");
  require(std::ranges::all_of(widths, [&](Index width) { return width > 0 && width <= units(); }),
          "A width is out of range.");
}

Spectrum NestedWidths::spectrum(const Context& context, Index width) const {
  const auto leading = factor_.topLeftCorner(width, width);
  const Matrix cross =
      multiply(context, leading.transpose(), factor_.topRightCorner(width, outputs()));
  return eigen_spectrum(context, gram(context, leading), cross,
                        factor_.rightCols(outputs()).squaredNorm());
}

Matrix NestedWidths::penalised(const Context& context, const Spectrum& spectrum,
                               double alpha) const {
  if (penalty_ == Penalty::ridge) {
    return multiply(context, spectrum.vectors, ridge_estimate(spectrum, alpha).coordinates);
  }
  if (alpha >= 2 * spectral_norm(context, spectrum.cross)) {
    return Matrix::Zero(spectrum.values.size(), outputs());
  }
  return multiply(context, spectrum.vectors,
                  newton(context, spectrum, alpha, {stopping_, true}).coordinates);
}

Matrix NestedWidths::scores(const Context& context, const Rows& features,
                            const Matrix& weights) const {
  RowMatrix centred = features.read();
  centred.rowwise() -= feature_origin_;
  const RowVector origins = target_origin_.replicate(1, weights.cols() / outputs());
  return multiply(context, centred.leftCols(weights.rows()), weights).rowwise() + origins;
}

Matrix NestedWidths::by_width(const Context& context, const Rows& features,
                              std::span<const Index> widths, double alpha) const {
  check(features, widths);
  const bool is_nuclear = penalty_ == Penalty::nuclear && alpha > 0;
  Matrix factor = factor_;
  if (alpha > 0 && !is_nuclear) {
    update_triangular_factor(context, factor,
                             std::sqrt(alpha) * Matrix::Identity(units(), factor.cols()));
  }
  const Index invertible = is_nuclear ? 0 : widest_invertible(context, factor, units());
  Matrix weights = Matrix::Zero(units(), std::ssize(widths) * outputs());
  context.parallel_for(std::ssize(widths), [&](Index k, int) {
    const Index width = widths[k];
    auto found = weights.block(0, k * outputs(), width, outputs());
    const auto targets = factor.topRightCorner(width, outputs());
    if (is_nuclear) {
      found = penalised(context, spectrum(context, width), alpha);
    } else if (alpha == 0 && few_rows_.rows() > 0 && width >= few_rows_.rows()) {
      found =
          least_norm_solution(context, few_rows_.leftCols(width), few_rows_.rightCols(outputs()));
    } else if (width > invertible) {
      found = least_norm_solution(context, factor.topLeftCorner(width, width), targets);
    } else {
      for (Index j = 0; j < outputs(); ++j) found.col(j) = back_substitute(factor, targets.col(j));
    }
  });
  return scores(context, features, weights);
}

Matrix NestedWidths::by_alpha(const Context& context, const Rows& features, Index width,
                              std::span<const double> alphas) const {
  check(features, {&width, 1});
  const Spectrum basis = spectrum(context, width);
  Matrix weights(width, std::ssize(alphas) * outputs());
  context.parallel_for(std::ssize(alphas), [&](Index k, int) {
    weights.middleCols(k * outputs(), outputs()) = penalised(context, basis, alphas[k]);
  });
  return scores(context, features, weights);
}

double NestedWidths::strong_alpha(const Context& context, Index width) const {
  require(width > 0 && width <= units(), "A width is out of range.");
  const auto leading = factor_.topLeftCorner(width, width);
  if (penalty_ == Penalty::ridge) return leading.squaredNorm();
  return 2 * spectral_norm(context, multiply(context, leading.transpose(),
                                             factor_.topRightCorner(width, outputs())));
}

}  // namespace randnet
