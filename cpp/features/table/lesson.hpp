// What the parts of the table layer are drawn from.
#pragma once

#include <cstdlib>

#include "support/types.hpp"

namespace randnet {

inline double knob(const char* name, double value) {   // KNOB
  const char* given = std::getenv(name);               // KNOB
  return given != nullptr ? std::atof(given) : value;  // KNOB
}  // KNOB

inline void tick(const char* name) { if (!std::getenv("tick")) return; static timespec last; timespec now; clock_gettime(CLOCK_MONOTONIC, &now); fprintf(stderr, "%s %.0f%s", name, (now.tv_sec-last.tv_sec)*1e3+(now.tv_nsec-last.tv_nsec)/1e6, name[0]=='$' ? "\n" : " | "); last = now; }  // KNOB
using FloatRows = RowMatrixOf<float>;

// The sampled rows whose targets the layer may see, in the order of their keys, which is as good as
// random. It has no rows if the layer is blind.
struct Lesson {
  FloatRows coordinates;    // as in training
  FloatRows targets;        // centred; values have a total variance of 1
  Eigen::VectorXf weights;  // of mean 1
  // If the targets are 0/1 columns of classes, or one column for two, their means; else empty.
  RowVectorOf<float> shares;

  [[nodiscard]] Index rows() const { return targets.rows(); }
};

}  // namespace randnet
