// Rounding features to the levels of an integer precision. Every way of summing a row goes by these
// rules, so that its moments agree whether it is held, summed as floats or summed as integers.
#pragma once

#include "data/dataset.hpp"
#include "features/features.hpp"

namespace randnet {

// A row's levels are those of its blocks' grids, with per_unit multiplied by `shrink`. Their
// products enter G times `weight`, which is the row's own weight over the square of `shrink`.
struct RowStep {
  float shrink;
  double weight;
};

// Whether the block's rounding depends on nothing but the row itself.
bool has_grid(const Features& features, const Block& block);
bool has_grids(const Features& features);
// It is for the block's features before their scale.
Grid grid_of(const Features& features, const Block& block);

// `row` has the unscaled features.
RowStep row_step(const Features& features, const float* row, double weight);

// Computes features for moments on the calling thread, and rounds the blocks that have a grid.
// Returns their rounding, as in Moments.
template <class T>
double compute_rounded(const Features& features, const Rows& x, const Vector& weights,
                       RowBlock<T> out);

// The rounding, as in Moments, of rows whose RowStep weights add up to 1: of the features of a
// block with a grid, and its mean over all features.
double unit_rounding(const Features& features, const Block& block);
double unit_rounding(const Features& features);
// The mean square of what an 8-bit projection adds to a feature of these rows.
double projection_noise(const Features& features, const Rows& x);

// Features as the sums of moments would see them. It adds their rounding to `rounding`, if given.
RowMatrix features_for_moments(const Context& context, const Features& features,
                               const Dataset& data, double* rounding = nullptr);

}  // namespace randnet
