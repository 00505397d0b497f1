// The training subsample, from which the table layer's metric and rules are learned.
#pragma once

#include "support/types.hpp"

namespace randnet {

using FloatRows = RowMatrixOf<float>;

// The sampled rows whose targets the layer may see, in the order of their keys, which is as good as
// random. It has no rows if the layer is drawn without targets.
struct Subsample {
  FloatRows coordinates;    // as in training
  FloatRows targets;        // centred; values have a total variance of 1
  Eigen::VectorXf weights;  // of mean 1
  // If the targets are 0/1 columns of classes, or one column for two, their means; else empty.
  RowVectorOf<float> shares;
  bool are_indicators = false;  // of classes or labels, however many

  [[nodiscard]] Index rows() const { return targets.rows(); }
};

}  // namespace randnet
