#include "selection/rescaling.hpp"

#include "support/products.hpp"

namespace randnet {

RowVector even_target_scales(const Moments& moments, const RowVector& known_weights) {
  const auto means = moments.target_mean.array();
  const auto variances = (moments.target_squares.array() / known_weights.array()).eval();
  const auto varies = (variances > (kConstantDeviation * means).square().max(1e-200)).eval();
  const auto of_indicators = means * (1 - means);
  const bool are_indicators =
      ((variances - of_indicators).abs() <= 1e-6 * variances || !varies).all();
  if (varies.count() < 2 || are_indicators) return {};
  const double typical = varies.select(variances, 0).sum() / static_cast<double>(varies.count());
  // The rounding of a constant target must not come to outweigh the others.
  return varies.select(std::sqrt(typical) / variances.sqrt(), (typical / variances).sqrt().min(1));
}

double dominant_link_scale(const Moments& moments, Index links) {
  const RowVector squares = moments.feature_squares();
  const double of_links = squares.tail(links).sum();
  const double of_units = squares.head(squares.size() - links).sum();
  return of_links > 0 && of_units > 0 ? std::max(std::sqrt(1000 * of_units / of_links), 1.0) : 1;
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

Moments rescaled(const Context& context, Moments moments, const RowVector& features,
                 const RowVector& targets) {
  moments.feature_mean.array() *= features.array();
  moments.target_mean.array() *= targets.array();
  moments.target_squares.array() *= targets.array().square();
  if (moments.rows) {
    moments.rows->features.array().rowwise() *= features.array();
    moments.rows->targets.array().rowwise() *= targets.array();
    return moments;
  }
  moments.cross = features.asDiagonal() * moments.cross * targets.asDiagonal();
  if (features.isOnes(0)) return moments;
  Symmetric& gram = moments.gram;
  const Vector scales = features;
  gram.for_each_tile(context, [&](Index i, Index j) {
    auto tile = gram.tile(i, j);
    tile = tile.cwiseProduct(gram.part(scales, i).lazyProduct(gram.part(scales, j).transpose()));
  });
  return moments;
}

}  // namespace randnet
