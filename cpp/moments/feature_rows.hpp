// Rows of features held in memory, with their targets.
#pragma once

#include <cstdint>
#include <vector>

#include "moments/levels.hpp"

namespace randnet {

// Features and targets are stored relative to means that the owner keeps.
struct FeatureRows {
  RowMatrix features;  // n x m
  RowMatrix targets;   // n x q
  Vector weights;
  std::vector<std::uint64_t> keys;

  [[nodiscard]] Index size() const { return weights.size(); }
};

// The rows as they are, relative to zero. It adds their rounding to `rounding`, if given.
inline FeatureRows gather(const Context& context, const Features& features, const Dataset& data,
                          double* rounding = nullptr) {
  return {features_for_moments(context, features, data, rounding), data.read_targets(),
          data.read_weights(), row_keys(context, data)};
}

}  // namespace randnet
