// Random weights and biases. Unit j has its own stream of random numbers, so a wider layer begins
// with the narrower one, except in the orthogonal draw.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "data/rows.hpp"
#include "support/context.hpp"

namespace randnet {

enum class Distribution { gaussian, uniform, sparse };

struct ImageShape {
  Index height;
  Index width;
};

struct Draw {
  std::uint64_t seed;
  Index inputs;
  Index units;
  double scale;
  std::optional<ImageShape> image;  // confines each unit to a random rectangle
};

// Independent entries: N(0, 1), U(-1, 1), or sqrt(3) (+1, 0, -1) with chances 1/6, 2/3, 1/6. A unit
// on a patch is stretched to the expected length of a whole one.
RowMatrix draw_independent(const Context& context, const Draw& draw, Distribution distribution);

// Orthogonal columns, or rows if there are fewer of those, with entries of mean square 1.
RowMatrix draw_orthogonal(const Context& context, const Draw& draw);

// The signs of orthogonal Hadamard blocks with entries of mean square 1.
RowMatrix draw_hadamard(const Draw& draw);

// N(0, spread^2), or a uniform phase for the sine.
RowVector draw_bias(const Draw& draw, Activation activation, double spread);

struct PairedUnits {
  RowMatrix weights;
  RowVector bias;
};

// Each unit runs from -scale at one of the scaled `rows` to +scale at another from a different
// group. It points along their difference or, on an image, a blurred, zero-sum patch of that.
PairedUnits draw_pairs(const Context& context, const Draw& draw, const RowMatrix& rows,
                       const std::vector<Index>& groups);

}  // namespace randnet
