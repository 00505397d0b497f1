// The rules behind precision="auto".
#pragma once

#include "fit/request.hpp"

namespace randnet {

// Fastest first: a fit moves on to the next if rounding may have cost it accuracy.
std::vector<Precision> precisions_to_try(const Request& request, const Shape& shape,
                                         const FeatureMap& map, const ColumnStatistics& inputs,
                                         bool has_equal_weights);

// Chosen from a stream's first rows. A stream cannot reread them at a finer precision, so it never
// starts at 8 bits.
Precision stream_precision(const Request& request, const Shape& shape, const FeatureMap& map,
                           const ColumnStatistics& inputs, bool has_equal_weights);

}  // namespace randnet
