// The weight of each class.
#pragma once

#include "data/dataset.hpp"

namespace randnet {

// Without `weights`, every row weighs 1.
inline Vector class_totals(const Rows& labels, const std::optional<Vector>& weights) {
  require(!weights || weights->size() == labels.rows(), "y and sample_weight differ in length.");
  constexpr Index kSummedAtOnce = 4096;  // one long sum would round too much to cancel later
  Vector totals = Vector::Zero(labels.cols());
  for (Index first = 0; first < labels.rows(); first += kSummedAtOnce) {
    Vector part = Vector::Zero(labels.cols());
    labels.slice(first, kSummedAtOnce).for_each_entry([&](Index row, Index col, double) {
      part[col] += weights ? (*weights)[first + row] : 1;
    });
    totals += part;
  }
  return totals;
}

}  // namespace randnet
