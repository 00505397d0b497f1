#include "system/system.hpp"

#include <algorithm>

#include "support/decompositions.hpp"

namespace randnet {

namespace {

// In the null space of G, C is rounding alone, which a weak ridge would magnify into weights.
void drop_rounding_in_null_space(Spectrum& spectrum) {
  const RowVector noise = 8 * kEpsilon * spectrum.cross.colwise().norm();
  for (Index k = spectrum.resolved(); k < spectrum.values.size(); ++k) {
    auto row = spectrum.cross.row(k);
    if ((row.array().abs() <= noise.array()).all()) row.setZero();
  }
}

}  // namespace

System::System(std::shared_ptr<const Moments> moments, bool fit_intercept)
    : moments_(std::move(moments)), has_intercept_(fit_intercept) {
  require(moments_->weight > 0, "There are no rows to fit.");
  total_squares_ = output_squares().sum();
}

void System::set_sums(Matrix cross, Vector diagonal) {
  cross_ = std::move(cross);
  diagonal_ = std::move(diagonal);
  const auto in_range = [](double size) { return size == 0 || (size > 1e-140 && size < 1e140); };
  require(in_range(total_squares_) && in_range(trace()),
          "The values are too large or too small to square safely; rescale X, y or sample_weight "
          "towards 1.");
  // Subtracting moments can leave C as pure rounding where G or t has vanished.
  if (total_squares_ == 0 || trace() == 0) cross_.setZero(width(), outputs());
  cross_norm_ = this->cross().norm();
}

RowVector System::feature_origin() const {
  return moments_->feature_mean * (has_intercept_ ? 1 : 0);
}

RowVector System::target_origin() const { return moments_->target_mean * (has_intercept_ ? 1 : 0); }

RowVector System::output_squares() const {
  return moments_->target_squares +
         moments_->weight * (moments_->target_mean - target_origin()).cwiseAbs2();
}

double System::alpha_max(const Context& context) const {
  return alpha_max_.get([&] { return 2 * spectral_norm(context, cross()); });
}

Matrix System::residual(const Context& context, const Matrix& weights) const {
  Matrix found = apply(context, weights);
  found = cross() - found;
  return found;
}

Spectrum System::diagonalise(const Context& context) const {
  return spectrum_of(context, matrix().square(context), right_sides());
}

Spectrum System::spectrum_of(const Context& context, Matrix projected, const Matrix& sides) const {
  Spectrum spectrum = eigen_spectrum(context, std::move(projected), sides, total_squares_);
  spectrum.cutoff = std::max(spectrum.cutoff, residue());
  drop_rounding_in_null_space(spectrum);
  return spectrum;
}

Spectrum System::svd_of(const Context& context, const Matrix& features,
                        const Matrix& targets) const {
  Svd parts = svd(context, features);
  const double size = std::max(static_cast<double>(width()), 64.0);
  const double least = kEpsilon * size * parts.values[0];
  return {parts.values.cwiseAbs2().cwiseMax(std::max(1e-4 * least * least, kLeastEigenvalue)),
          parts.values.asDiagonal() * multiply(context, parts.left.transpose(), targets),
          total_squares_, std::max(least * least, kLeastEigenvalue), std::move(parts.right)};
}

Matrix cross_of(const Context& context, const Moments& moments, bool centred) {
  Matrix cross = moments.cross;
  if (const auto& rows = moments.rows) {
    const RowMatrix weighted = rows->weights.asDiagonal() * rows->targets;
    cross = multiply(context, rows->features.transpose(), weighted);
  }
  if (centred) return cross;
  return cross +
         (moments.weight * moments.feature_mean).transpose().lazyProduct(moments.target_mean);
}

}  // namespace randnet
