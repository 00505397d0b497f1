#include "system/masked_system.hpp"

#include <cmath>

#include "support/products.hpp"

namespace randnet {

MaskedSystem::MaskedSystem(const Context& context, const System& imputed, const Spectrum& spectrum,
                           IncompleteRows rows)
    : system_(imputed),
      spectrum_(spectrum),
      missing_mask_(std::move(rows.missing_mask)),
      roots_(rows.weights.cwiseSqrt()),
      features_(std::move(rows.features)) {
  features_.array().colwise() *= roots_.array();
  const Matrix weighted_mask = roots_.asDiagonal() * missing_mask_;
  imputed_ = weighted_mask * (rows.imputed - system_.target_origin()).asDiagonal();
  missing_sums_ = multiply(context, features_.transpose(), weighted_mask);
  const double weight = system_.moments().weight;
  known_weights_ = weight - weighted_mask.colwise().squaredNorm().array();
  known_weights_ = (known_weights_.array() > 1e-12 * weight).select(known_weights_, 0);
}

MaskedSystem::Imputation MaskedSystem::impute(const Context& context, const Matrix& changes) const {
  const double weight = system_.moments().weight;
  const RowVector shift =
      multiply(context, roots_.transpose(), changes) * (system_.has_intercept() ? 1 / weight : 0);
  const RowVector squares = system_.output_squares() +
                            column_dots(changes, 2 * imputed_ + changes) -
                            weight * shift.cwiseAbs2();
  return {{spectrum_.values, spectrum_.cross + multiply(context, features_.transpose(), changes),
           squares.sum(), spectrum_.cutoff},
          squares,
          shift};
}

Matrix MaskedSystem::gradient(const Context& context, const Imputation& imputation,
                              const Matrix& changes, const Matrix& coordinates) const {
  const Matrix scores =
      multiply(context, features_, coordinates) + roots_.lazyProduct(imputation.intercept_shift);
  return missing_mask_.cwiseProduct(imputed_ + changes - scores);
}

MaskedSystem::KnownCells MaskedSystem::known_cells(const Context& context,
                                                   const Imputation& imputation,
                                                   const Matrix& coordinates,
                                                   const Matrix& gradient) const {
  const Matrix& cross = imputation.spectrum.cross;
  const RowVector shift = quotients(-multiply(context, roots_.transpose(), gradient),
                                    known_weights_ * (system_.has_intercept() ? 1 : 0));
  Matrix residual = cross - spectrum_.values.asDiagonal() * coordinates;
  const RowVector losses = imputation.output_squares - column_dots(cross + residual, coordinates) -
                           gradient.colwise().squaredNorm() -
                           known_weights_.cwiseProduct(shift.cwiseAbs2());
  residual +=
      missing_sums_ * shift.asDiagonal() - multiply(context, features_.transpose(), gradient);
  return {losses.cwiseMax(0), std::move(residual), imputation.intercept_shift + shift};
}

void MaskedSystem::factor(const Context& context, const RowVector& ridges) {
  const Index size = spectrum_.values.size(), outputs = ridges.size();
  if (static_cast<double>(outputs * size * size) > 2 * kMostMaskFactors) return;
  whitening_.resize(size + 1, outputs);
  factors_.assign(outputs, std::nullopt);
  for (Index j = 0; j < outputs; ++j) {
    whitening_.col(j) << (spectrum_.values.array() + ridges[j]).rsqrt(),
        system_.has_intercept() ? 1 / std::sqrt(system_.moments().weight) : 0;
    RowMatrix lacking(nearest_index(missing_mask_.col(j).sum()), size + 1);
    for (Index i = 0, next = 0; i < rows(); ++i) {
      if (missing_mask_(i, j) > 0) lacking.row(next++) << features_.row(i), roots_[i];
    }
    lacking.array().rowwise() *= whitening_.col(j).transpose().array();
    factors_[j] =
        Cholesky<double>::factor(context, Symmetric::of(-gram(context, lacking)), 1 + 1e-12);
  }
}

// By Woodbury's identity.
Matrix MaskedSystem::step(const Context& context, const Matrix& gradient) const {
  if (!is_factored()) return -gradient;
  Matrix sides(whitening_.rows(), gradient.cols());
  sides << multiply(context, features_.transpose(), gradient),
      multiply(context, roots_.transpose(), gradient);
  sides.array() *= whitening_.array();
  for (Index j = 0; const std::optional<Cholesky<double>>& own : factors_) {
    sides.col(j) = own ? own->solve(context, sides.col(j)) : Matrix::Zero(sides.rows(), 1);
    ++j;
  }
  sides.array() *= whitening_.array();
  return -gradient -
         missing_mask_.cwiseProduct(multiply(context, features_, sides.topRows(features_.cols())) +
                                    roots_.lazyProduct(sides.bottomRows(1)));
}

}  // namespace randnet
