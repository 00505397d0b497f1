// A sparse matrix of floats, by rows, for products with narrow dense ones.
#pragma once

#include <vector>

#include "features/precision.hpp"
#include "features/table/subsample.hpp"
#include "support/context.hpp"

namespace randnet {

struct SparseEntry {
  std::int32_t column;
  float value;
};

using SparseRow = std::vector<SparseEntry>;
using SparseRows = std::vector<SparseRow>;

inline SparseRows transposed(const SparseRows& rows, Index columns) {
  std::vector<std::size_t> sizes(columns);
  for (const SparseRow& row : rows) {
    for (const SparseEntry& entry : row) ++sizes[entry.column];
  }
  SparseRows found(columns);
  for (Index j = 0; j < columns; ++j) found[j].reserve(sizes[j]);
  for (std::int32_t i = 0; const SparseRow& row : rows) {
    for (const auto [column, value] : row) found[column].push_back({i, value});
    ++i;
  }
  return found;
}

// `dense` has a multiple of kSparseLanes columns, whose sums then stay in registers.
inline constexpr Index kSparseLanes = 8;

inline FloatRows sparse_product(const Context& context, const SparseRows& rows,
                                const FloatRows& dense) {
  using Lanes = Eigen::Matrix<float, 1, kSparseLanes>;
  FloatRows product(rows.size(), dense.cols());
  context.parallel_for(ceil_div(product.rows(), kBlockRows), [&](Index block, int) {
    for (Index i = block * kBlockRows; i < std::min((block + 1) * kBlockRows, product.rows());
         ++i) {
      for (Index first = 0; first < dense.cols(); first += kSparseLanes) {
        Lanes sum = Lanes::Zero();
        for (const auto [column, value] : rows[i]) sum += value * Lanes::Map(&dense(column, first));
        Lanes::Map(&product(i, first)) = sum;
      }
    }
  });
  return product;
}

}  // namespace randnet
