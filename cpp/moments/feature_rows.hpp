// Rows of features held in memory, with their targets.
#pragma once

#include <cstdint>
#include <vector>

#include "data/dataset.hpp"
#include "layer/features.hpp"

namespace randnet {

// Features and targets are stored relative to means that the owner keeps.
struct FeatureRows {
  RowMatrix features;  // n x m
  RowMatrix targets;   // n x q
  Vector weights;
  std::vector<std::uint64_t> keys;

  [[nodiscard]] Index size() const { return features.rows(); }
};

// The rows as they are, relative to zero.
inline FeatureRows gather(const Context& context, const Features& features, const Dataset& data) {
  FeatureRows rows{large_matrix(data.rows(), features.width()), data.targets.read(),
                   data.read_weights(), row_keys(context, data)};
  const Features coarse = features.for_moments();
  const Index step = std::min(rows_per_task(context, data.rows(), features.width()),
                              coarse.rows_at_once(data.inputs));
  context.parallel_for(ceil_div(data.rows(), step), [&](Index index, int) {
    const Rows block = data.inputs.slice(index * step, step);
    coarse.compute<double>(block, rows.features.middleRows(index * step, block.rows()));
    coarse.round_to_levels<double>(rows.features.middleRows(index * step, block.rows()));
  });
  return rows;
}

}  // namespace randnet
