// Draws the plain layer, and settles its "auto" settings by rules on the inputs' statistics.
#pragma once

#include "data/dataset.hpp"
#include "features/draw.hpp"
#include "features/feature_map.hpp"
#include "features/scaling.hpp"

namespace randnet {

// The first three are those of Distribution.
enum class WeightDraw { gaussian, uniform, sparse, orthogonal, hadamard, pairs, given };

struct RandomLayerOptions {
  std::uint64_t seed;
  Index turn;  // as in Partition
  Index units;
  Activation activation;
  WeightDraw draw;
  RowMatrix given_weights;
  std::optional<double> weight_scale;
  bool has_bias;
  ScalingRule scaling;
  bool direct_link;
  std::optional<ImageShape> image;
};

struct RandomLayer {
  std::shared_ptr<FeatureMap> map;
  double weight_scale;
  ScalingRule scaling;
  double row_length;  // as scaled_length, of the rows that it was drawn for
  RowMatrix spread;   // their columns' means, and below those the deviations, without outliers
};

// Those outside the honest hold-out, or all if those are too few to have two different targets.
std::vector<Index> rows_for_pairs(const Dataset& sample, Index turn);

// More rows and more inputs support more units; the limits keep the cost in proportion.
Index automatic_units(double distinct_rows, Index inputs);

// Whether Gaussian weights for an automatic width would take about a gigabyte. Hadamard blocks,
// which are as good and take next to nothing, then stand in for them.
bool is_too_large_to_store(Index inputs, Index units);

// The peak memory of a draw.
double bytes_to_draw(WeightDraw draw, Index inputs, Index units, Index sampled_rows);

// Pairs need a `sample`, and the automatic scaling finds outliers in it if there is one.
RandomLayer draw_random_layer(const Context& context, const RandomLayerOptions& options,
                              const ColumnStatistics& inputs, const Dataset* sample);

}  // namespace randnet
