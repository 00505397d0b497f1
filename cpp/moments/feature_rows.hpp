// Rows of features held in memory, with their targets.
#pragma once

#include <cstdint>
#include <vector>

#include "data/dataset.hpp"
#include "features/features.hpp"

namespace randnet {

// Features and targets are stored relative to means that the owner keeps.
struct FeatureRows {
  RowMatrix features;  // n x m
  RowMatrix targets;   // n x q
  Vector weights;
  std::vector<std::uint64_t> keys;

  [[nodiscard]] Index size() const { return weights.size(); }
};

// Features as the sums of moments would see them: rounded, under an integer precision.
inline RowMatrix features_for_moments(const Context& context, const Features& features,
                                      const Rows& x) {
  RowMatrix out = large_matrix(x.rows(), features.width());
  features.for_moments().transform<double>(context, x, out);
  return out;
}

// The rows as they are, relative to zero.
inline FeatureRows gather(const Context& context, const Features& features, const Dataset& data) {
  return {features_for_moments(context, features, data.inputs), data.read_targets(),
          data.read_weights(), row_keys(context, data)};
}

}  // namespace randnet
