// A panel is a few blocks of rows on their way into G. Each block is centred on its own mean, so no
// sum ever cancels. One extra row for each block, its mean correction, adds the scatter between
// that mean and the mean of all rows before it (Chan, Golub and LeVeque's update as a rank-one
// term).
//
// FloatPanel and IntegerPanel have the same steps: load each block in parallel, set the mean
// corrections in order, and add_to the lower triangle of G, which the first panel makes.
#pragma once

#include "data/dataset.hpp"
#include "features/features.hpp"
#include "moments/cross_sum.hpp"
#include "moments/moments.hpp"

namespace randnet {

// A panel holds a whole number of groups, so that no sum depends on how many blocks it holds.
inline constexpr Index kGroupBlocks = 4;

// Given features may have large means, which have to go before they are narrowed to float. On a
// grid they cannot, since it has a fixed origin.
inline bool needs_origin(const Features& features) {
  return features.map()->is_identity() && !has_grids(features);
}

// Fills `out` with the given features less an origin, which it returns.
template <class T>
RowVector read_from_origin(const Rows& x, RowBlock<T> out) {
  RowVector origin = x.slice(0, 1).read();
  x.read<T>(out, origin);
  return origin;
}

}  // namespace randnet
