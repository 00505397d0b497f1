// The rules behind precision="auto".
#pragma once

#include "fit/request.hpp"

namespace randnet {

// Fastest first: a fit moves on to the next if rounding may have cost it accuracy.
std::vector<Precision> precisions_to_try(const Request& request, const Shape& shape,
                                         const FeatureMap& map, const ColumnStatistics& inputs,
                                         bool has_equal_weights);

// From a stream's first rows. It cannot go back over them, so it never starts at 8 bits.
Precision stream_precision(const Request& request, const Shape& shape, const FeatureMap& map,
                           const ColumnStatistics& inputs, bool has_equal_weights);

}  // namespace randnet
