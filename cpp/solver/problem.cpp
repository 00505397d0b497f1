#include "solver/problem.hpp"

#include <cmath>

#include "data/column_statistics.hpp"
#include "support/decompositions.hpp"

namespace randnet {

Problem::Problem(const Context& context, std::shared_ptr<const Moments> moments, bool fit_intercept,
                 Precision precision, std::unique_ptr<const GramOperator> gram)
    : moments_(std::move(moments)), has_intercept_(fit_intercept), system_(std::move(gram)) {
  const Moments& sums = *moments_;
  require(sums.weight > 0, "There are no rows to fit.");
  const RowVector feature_mean = sums.feature_mean - feature_origin();
  const RowVector target_mean = sums.target_mean - target_origin();
  energy_ = energies().sum();
  if (sums.rows) {
    rows_.emplace(context, sums, fit_intercept, precision);
    system_ = std::make_unique<StoredGram>(rows_->gram());
    targets_ =
        sums.rows->weights.cwiseSqrt().asDiagonal() * (sums.rows->targets.rowwise() + target_mean);
    cross_ = rows_->transposed_times(context, targets_);
    diagonal_ = rows_->column_squares();
  } else {
    if (!fit_intercept) {
      cross_ = sums.cross + (sums.weight * feature_mean).transpose().lazyProduct(target_mean);
    }
    if (!system_ && !fit_intercept) {
      uncentred_gram_ = sums.gram;
      uncentred_gram_.add_gram<double>(context, RowMatrix(std::sqrt(sums.weight) * feature_mean));
      uncentred_gram_.mirror();
    }
    if (!system_) {
      system_ = std::make_unique<StoredGram>(fit_intercept ? sums.gram : uncentred_gram_);
    }
    diagonal_ = system_->diagonal().cwiseMax(0);
  }
  const auto in_range = [](double size) { return size == 0 || (size > 1e-140 && size < 1e140); };
  require(in_range(energy_) && in_range(trace()),
          "The values are too large or too small to square safely; rescale X, y or sample_weight "
          "towards 1.");
  // Subtracting moments can leave C as pure rounding where G or t has vanished.
  if (energy_ == 0 || trace() == 0) cross_.setZero(width(), outputs());
  cross_size_ = cross().norm();
}

RowVector Problem::energies() const {
  return moments_->target_squares +
         moments_->weight * (moments_->target_mean - target_origin()).cwiseAbs2();
}

double Problem::alpha_max(const Context& context) const {
  return alpha_max_.get([&] { return 2 * spectral_norm(context, cross()); });
}

RowVector Problem::feature_origin() const {
  return moments_->feature_mean * (has_intercept_ ? 1 : 0);
}

RowVector Problem::target_origin() const {
  return moments_->target_mean * (has_intercept_ ? 1 : 0);
}

double Problem::disturbance() const {
  if (!rows_) return moments_->disturbance();
  // Noise adds to the diagonal of G once for each row, and to that of H H' once for each feature.
  const double ratio = static_cast<double>(width()) / static_cast<double>(dimension());
  return ratio * moments_->rounding + rows_->rounding() + rows_->residue();
}

Matrix Problem::apply(const Context& context, const Matrix& weights) const {
  if (rows_) return rows_->transposed_times(context, rows_->times(context, weights));
  return system_->times(context, weights);
}

std::unique_ptr<const GramOperator> Problem::without(const Moments& part) const {
  const Index count = part.rows->size();
  RowMatrix rows = large_matrix(count + 1, width());
  rows.topRows(count) = part.rows->weights.cwiseSqrt().asDiagonal() * part.rows->features;
  // The last row is for their mean. With an intercept, the origin also moves away from it.
  const double stretch = has_intercept_ ? moments_->weight / (moments_->weight - part.weight) : 1;
  rows.row(count) = std::sqrt(stretch * part.weight) * (part.feature_mean - feature_origin());
  return std::make_unique<DowndatedGram>(system_->stored(), std::move(rows));
}

}  // namespace randnet
