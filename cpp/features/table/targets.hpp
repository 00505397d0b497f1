// The targets as a draw sees them: a few centred columns, which are a linear map of the given ones.
#pragma once

#include "data/dataset.hpp"
#include "features/table/subsample.hpp"

namespace randnet {

inline constexpr Index kMostSubsampleOutputs = 32;

struct TargetMap {
  RowMatrix mixing;
  RowVector offset;

  [[nodiscard]] RowMatrix of(const Rows& targets) const;
};

// Sets the targets and weights of `subsample`. Many targets are reduced by a random projection.
TargetMap read_targets(const Dataset& data, std::uint64_t seed, Subsample& subsample);

// The weights that give the leading principal components of the subsample's targets, at a total
// variance of 1.
RowMatrix principal_axes(const Context& context, const Subsample& subsample, Index most);

}  // namespace randnet
