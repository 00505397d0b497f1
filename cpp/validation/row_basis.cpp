#include "validation/row_basis.hpp"

#include <unordered_map>

#include "support/products.hpp"

namespace randnet {

RowBasis::RowBasis(const Context& context, PathSolver& whole,
                   const std::vector<std::uint64_t>& keys, const Vector& row_weights,
                   const Vector& importance_weights, const FeatureReader& read_features) {
  std::unordered_map<std::uint64_t, Index> numbers;
  for (Index i = 0; i < std::ssize(keys); ++i) {
    const auto [entry, is_new] = numbers.try_emplace(keys[i], std::ssize(firsts));
    if (is_new) firsts.push_back(i);
    group_of.push_back(entry->second);
  }
  weights = error_weights = Vector::Zero(std::ssize(firsts));
  for (Index i = 0; i < std::ssize(keys); ++i) {
    weights[group_of[i]] += row_weights[i];
    error_weights[group_of[i]] +=
        row_weights[i] * (importance_weights.size() > 0 ? importance_weights[i] : 1);
  }

  const System& system = whole.system();
  const Spectrum& spectrum = whole.diagonalise(context);
  values = spectrum.values.head(spectrum.resolved());
  const auto vectors = spectrum.vectors.leftCols(values.size());
  if (spectrum.of_rows) {
    basis = Vector(row_weights(firsts)).cwiseSqrt().cwiseInverse().asDiagonal() *
            vectors(firsts, Eigen::placeholders::all);
  } else {
    constexpr Index kRows = 256;  // keeps the temporaries small beside U
    const Matrix whitening = vectors * values.cwiseSqrt().cwiseInverse().asDiagonal();
    basis = large_matrix(groups(), values.size());
    context.parallel_for(ceil_div(groups(), kRows), [&](Index block, int) {
      const Index first = block * kRows, count = std::min(kRows, groups() - first);
      RowMatrix features = read_features({&firsts[first], &firsts[first] + count});
      features.rowwise() += system.moments().feature_mean - system.feature_origin();
      gemm<double>(basis.middleRows(first, count), features, whitening);
    });
  }
  outside_leverage = 1 - weights.array() * basis.rowwise().squaredNorm().array();
  if (system.has_intercept()) outside_leverage -= weights / system.moments().weight;
  outside_leverage = (outside_leverage.array().abs() > 1e-9).select(outside_leverage, 0);
}

// A block at a time, so that the square of U is never held whole.
Matrix RowBasis::leverages(const Context& context, const Matrix& damping, Index first,
                           Index count) const {
  constexpr Index kRows = 128;
  Matrix result(count, damping.cols());
  context.parallel_for(ceil_div(count, kRows), [&](Index block, int) {
    const Index rows = std::min(kRows, count - block * kRows);
    const RowMatrix squares = basis.middleRows(first + block * kRows, rows).cwiseAbs2();
    result.middleRows(block * kRows, rows) = multiply(context, squares, damping);
  });
  return weights.segment(first, count).asDiagonal() * result;
}

Matrix RowBasis::leverage_complement(const Context& context, const Matrix& damping, Index first,
                                     Index count) const {
  return (leverages(context, damping, first, count).colwise() +
          outside_leverage.segment(first, count))
      .cwiseMax(1e-30);
}

Vector RowBasis::damping(double ridge) const {
  const double least = values.size() > 0 ? 1e-14 * values.minCoeff() : 1;
  return (values.array() / std::max(ridge, least) + 1).inverse();
}

Vector RowBasis::own_shares(const System& system) const {
  if (!system.has_intercept()) return Vector::Zero(groups());
  return weights.array() / (system.moments().weight - weights.array()).max(1e-12 * weights.array());
}

FeatureReader feature_reader(const Context& context, const Moments& moments,
                             const Features& features, const Dataset& data) {
  return [&](const std::vector<Index>& chosen) -> RowMatrix {
    if (moments.rows) return moments.rows->features(chosen, Eigen::placeholders::all);
    return features_for_moments(context, features, data.select(chosen)).rowwise() -
           moments.feature_mean;
  };
}

}  // namespace randnet
