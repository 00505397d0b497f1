// A fitted hidden layer: H = activation(((X - offset) * scale) R + bias), with the scaled inputs
// appended if there is a direct link.
#pragma once

#include "support/types.hpp"

namespace randnet {

inline constexpr Index kHadamardRounds = 3;

struct Layer {
  RowVector offset;  // d
  RowVector scale;   // d
  // R is held as d x m weights or, with those empty, as Hadamard blocks of p units. A block takes
  // the inputs, padded with zeros to p, through three rounds of (multiply by a row of `signs`,
  // transform). The first row of each block also carries the block's scale.
  RowMatrix weights;
  RowMatrix signs;  // (3 x blocks) x p
  RowVector bias;   // m
  Activation activation = Activation::tanh;
  bool direct_link = false;

  [[nodiscard]] Index inputs() const { return offset.size(); }
  [[nodiscard]] Index units() const { return bias.size(); }
  [[nodiscard]] Index width() const { return units() + (direct_link ? inputs() : 0); }
  [[nodiscard]] bool is_hadamard() const { return signs.size() > 0; }

  // Throws unless the parts fit together.
  void validate() const;
  // R as a d x m matrix, however it is held.
  [[nodiscard]] RowMatrix dense_weights() const;
};

}  // namespace randnet
