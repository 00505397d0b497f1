// Draws the series layer and the image layer from a sample of cases. Neither sees any target.
#pragma once

#include <cstdint>

#include "features/feature_map.hpp"
#include "support/context.hpp"

namespace randnet {

// The automatic width, for so many training cases.
Index series_units(Index cases);

// `length` is that of the longest training series.
std::shared_ptr<FeatureMap> draw_series_layer(const Context& context, std::uint64_t seed,
                                              Index units, Index channels, Index length,
                                              const Rows& sample);

inline constexpr Index kImageUnits = 6144;

std::shared_ptr<FeatureMap> draw_image_layer(const Context& context, std::uint64_t seed,
                                             Index units, Index height, Index width, Index channels,
                                             const Rows& sample);

}  // namespace randnet
