// Finds the derived columns that tell more of the targets than their two sources do.
#pragma once

#include "features/table/encoding.hpp"
#include "features/table/subsample.hpp"
#include "support/context.hpp"

namespace randnet {

// The parts of DerivedColumns. `cells` and `targets` have the subsample's rows, and the second are
// up to four centred columns of total variance 1.
Parts::Values find_interactions(const Context& context, const Subsample& subsample,
                                const RowMatrix& cells, const RowMatrix& targets,
                                const std::vector<unsigned>& kinds, const Encoding& encoding);

}  // namespace randnet
