// Coordinates as bytes, by quantile, so that a tree's splits come from small histograms.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "features/table/subsample.hpp"
#include "support/context.hpp"

namespace randnet {

struct BinnedColumn {
  std::vector<float> edges;        // ascending; at most 255
  std::vector<std::uint8_t> bins;  // of each row: how many edges lie below it
};

inline BinnedColumn bin_column(const Eigen::VectorXf& values) {
  constexpr Index kMostEdges = 255, kMostSorted = 8192;
  std::vector<float> sorted(values.begin(), values.begin() + std::min(values.size(), kMostSorted));
  std::ranges::sort(sorted);
  std::vector<Index> steps;  // where the values rise by more than float32 could be wrong
  for (Index i = 1; i < std::ssize(sorted); ++i) {
    if (sorted[i] - sorted[i - 1] > 1e-5F) steps.push_back(i);
  }
  const Index least_rows =
      std::ssize(steps) > kMostEdges ? ceil_div(std::ssize(sorted), kMostEdges) : 1;
  BinnedColumn column;
  for (Index last = 0; const Index i : steps) {
    if (i - last < least_rows) continue;
    // Off centre: a whole number that the sample lacks may lie exactly half way.
    column.edges.push_back(sorted[i - 1] + 0.4871F * (sorted[i] - sorted[i - 1]));
    last = i;
  }
  for (const float value : values) {
    std::size_t bin = 0;
    for (std::size_t size = column.edges.size() + 1; size > 1; size -= size / 2) {
      bin += column.edges[bin + size / 2 - 1] < value ? size / 2 : 0;
    }
    column.bins.push_back(static_cast<std::uint8_t>(bin));
  }
  return column;
}

inline std::vector<BinnedColumn> bin_columns(const Context& context, const FloatRows& rows) {
  std::vector<BinnedColumn> columns(rows.cols());
  context.parallel_for(rows.cols(), [&](Index j, int) { columns[j] = bin_column(rows.col(j)); });
  return columns;
}

}  // namespace randnet
