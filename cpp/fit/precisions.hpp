// The rules behind precision="auto", and behind the steps of an integer precision.
#pragma once

#include "fit/request.hpp"

namespace randnet {

// What the rules know of the rows, beyond their shape.
struct RowFacts {
  ColumnStatistics inputs;
  Index distinct_weights = 1;  // counted at least to one above kMostGroupedWeights
  double distinct_rows = 0;
  bool is_fading = false;
  bool is_stream = false;  // then they are its first rows
};

struct Ladder {
  // Fastest first: a fit moves on to the next if rounding may have cost it accuracy. A stream
  // cannot read its rows again, so it gets only one.
  std::vector<Precision> precisions;
  Steps steps;
};

Ladder precisions_to_try(const Request& request, const Shape& shape, const FeatureMap& map,
                         const RowFacts& facts);

// Whether a stream in float64 becomes worth summing faster as it grows from `before` to `after`.
bool outgrows_float64(const Request& request, const Shape& before, const Shape& after,
                      const FeatureMap& map);
// The features that it then takes, unless their rounding could show. It cannot change back.
std::optional<Features> faster_for_stream(const Request& request, const Shape& shape,
                                          std::shared_ptr<const FeatureMap> map,
                                          const RowFacts& facts);

}  // namespace randnet
