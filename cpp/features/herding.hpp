// A few rows that stand for many: their mean features are nearly those of all, as in kernel herding
// (Chen, Welling and Smola, 2010). So is their mean prediction, under any readout.
#pragma once

#include "features/features.hpp"

namespace randnet {

// `x` is in random order, since only its first few thousand rows are read. Gives all of them if
// they are no more than `count`, and of equal weight. Else a row may be chosen more than once.
std::vector<Index> herded_rows(const Context& context, const Features& features, const Rows& x,
                               const Vector& weights, Index count);

}  // namespace randnet
