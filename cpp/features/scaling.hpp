// How a layer scales its inputs: by rules on their statistics, not by a search.
#pragma once

#include "data/column_statistics.hpp"

namespace randnet {

enum class ScalingRule { automatic, standard, global, mixed, minmax, none };

// (X - offset) * scale.
struct Scaling {
  ScalingRule rule;  // never automatic
  RowVector offset;
  RowVector scale;
};

using ColumnFlags = Eigen::Array<bool, 1, Eigen::Dynamic>;

// The columns that look like pixels, indicators or counts, if most do.
std::optional<ColumnFlags> columns_in_one_unit(const ColumnStatistics& inputs);

// Standardising blows up rare pixels, and one global scale loses columns in small units. So the
// automatic rule scales the columns that share a unit together, and standardises any others.
Scaling resolve_scaling(ScalingRule rule, const ColumnStatistics& inputs);

// The root mean square length of a scaled row.
double scaled_length(const ColumnStatistics& inputs, const RowVector& offset,
                     const RowVector& scale);

}  // namespace randnet
