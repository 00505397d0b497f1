// A run of features of one kind, such as a layer's units, its direct link or its rules.
#pragma once

#include <string>
#include <vector>

#include "support/types.hpp"

namespace randnet {

// The range of a block's features, for any input. Integer precisions round a bounded block on one
// fixed grid, so that a row always rounds in the same way.
enum class Bounds { none, minus_one_to_one, zero_to_one };

// A penalty weighs features by their size, so multiplying a block by a scale sets its own penalty.
// An automatic alpha chooses the scales. Those of a bounded block are powers of two.
struct Block {
  std::string name;
  Index first = 0, width = 0;  // its columns
  Bounds bounds = Bounds::none;
  bool is_exact = false;               // whether it takes only values that lie on its grid
  std::vector<double> penalty_scales;  // to choose from; empty if there is no such list
  bool may_dominate = false;           // whether it is also tried almost without a penalty
  Index layer = 0;                     // its position among layers side by side

  [[nodiscard]] bool is_bounded() const { return bounds != Bounds::none; }
};

}  // namespace randnet
