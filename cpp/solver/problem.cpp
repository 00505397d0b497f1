#include "solver/problem.hpp"

#include <cmath>

#include "data/column_statistics.hpp"
#include "support/decompositions.hpp"

namespace randnet {

Problem::Problem(const Context& context, std::shared_ptr<const Moments> moments, bool fit_intercept)
    : moments_(std::move(moments)), has_intercept_(fit_intercept) {
  const Moments& sums = *moments_;
  require(sums.weight > 0, "There are no rows to fit.");
  const RowVector feature_mean = sums.feature_mean - feature_origin();
  const RowVector target_mean = sums.target_mean - target_origin();
  energy_ = sums.target_squares.sum() + sums.weight * target_mean.squaredNorm();
  if (is_dual()) {
    if (!fit_intercept) uncentred_rows_ = sums.rows->features.rowwise() + feature_mean;
    root_weights_ = sums.rows->weights.cwiseSqrt();
    targets_ = root_weights_.asDiagonal() * (sums.rows->targets.rowwise() + target_mean);
    cross_ = from_rows(context, targets_);
    diagonal_ = column_squares(unweighted_rows(), sums.rows->weights);
    own_system_ = gram(context, unweighted_rows().transpose());
    own_system_ = root_weights_.asDiagonal() * own_system_ * root_weights_.asDiagonal();
  } else {
    cross_ = sums.cross + (sums.weight * feature_mean).transpose().lazyProduct(target_mean);
    if (!fit_intercept) {
      const RowVector scaled = std::sqrt(sums.weight) * feature_mean;
      own_system_ = sums.gram + scaled.transpose().lazyProduct(scaled);
    }
    diagonal_ = system().diagonal().cwiseMax(0);
  }
  const auto in_range = [](double size) { return size == 0 || (size > 1e-140 && size < 1e140); };
  require(in_range(energy_) && in_range(trace()),
          "The values are too large or too small to square safely; rescale X, y or sample_weight "
          "towards 1.");
  // Subtracting moments can leave C as pure rounding where G or t has vanished.
  if (energy_ == 0 || trace() == 0) cross_.setZero();
  alpha_max_ = 2 * spectral_norm(context, cross_);
}

RowVector Problem::feature_origin() const {
  return moments_->feature_mean * (has_intercept_ ? 1 : 0);
}

RowVector Problem::target_origin() const {
  return moments_->target_mean * (has_intercept_ ? 1 : 0);
}

const Matrix& Problem::system() const {
  return own_system_.size() > 0 ? own_system_ : moments_->gram;
}

const RowMatrix& Problem::unweighted_rows() const {
  return has_intercept_ ? moments_->rows->features : uncentred_rows_;
}

Matrix Problem::apply(const Context& context, const Matrix& weights) const {
  if (is_dual()) return from_rows(context, to_rows(context, weights));
  return multiply(context, system().transpose(), weights);  // each thread reads whole columns
}

Matrix Problem::to_rows(const Context& context, const Matrix& weights) const {
  return root_weights_.asDiagonal() * multiply(context, unweighted_rows(), weights);
}

Matrix Problem::from_rows(const Context& context, const Matrix& duals) const {
  const Matrix weighted = root_weights_.asDiagonal() * duals;
  return multiply(context, unweighted_rows().transpose(), weighted);
}

}  // namespace randnet
