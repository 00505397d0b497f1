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
  FeatureRows rows{RowMatrix(data.rows(), features.width()), data.targets.read(),
                   data.read_weights(), row_keys(context, data)};
  features.transform<double>(context, data.inputs, rows.features);
  features.round_to_levels<double>(rows.features);
  return rows;
}

}  // namespace randnet
