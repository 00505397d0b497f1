// Draws the table layer from a sample: curves for the columns, a metric and centres for the kernel
// units, and rules. maps/table.cpp evaluates it.
#pragma once

#include "data/sample_index.hpp"
#include "features/feature_map.hpp"
#include "features/table/level_sums.hpp"

namespace randnet {

struct TableLayerOptions {
  std::uint64_t seed;
  Index turn;                   // as in Partition
  Index units;                  // at most
  bool may_narrow;              // to fewer units, if the targets are mostly noise
  std::vector<unsigned> kinds;  // of each column; see data/cells.hpp
  Index rows;                   // that the sample was drawn from
};

// The most units that the layer will have. If `wanted` is 0, the number is automatic.
Index table_units(Index wanted, Index sampled_rows, Index outputs);

// The peak memory of a draw, roughly.
double bytes_to_draw_table(const std::vector<unsigned>& kinds, Index units, Index sampled_rows);

// `data` has the sample's rows, as cells.
std::shared_ptr<FeatureMap> draw_table_layer(const Context& context,
                                             const TableLayerOptions& options,
                                             const SampleIndex& sample, const Dataset& data,
                                             const SumLevels& sum_all);

}  // namespace randnet
