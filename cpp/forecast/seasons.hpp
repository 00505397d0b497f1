// Finds the lengths of a collection's cycles, as dips in its variogram: the mean absolute deviation
// of the changes over each lag. Unlike an autocorrelation, that is not misled by a trend or by a
// few spikes.
#pragma once

#include <vector>

#include "forecast/collection.hpp"
#include "support/context.hpp"

namespace randnet::forecast {

// None, one, or one and a multiple of it.
std::vector<Index> find_seasons(const Context& context, const Collection& collection,
                                Index longest);

}  // namespace randnet::forecast
