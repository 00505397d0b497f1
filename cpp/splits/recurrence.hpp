// Rows that are not as independent as they look. Held-out error means what it should only if new
// rows will be as far from the training rows as the held-out ones are.
#pragma once

#include "data/sample_index.hpp"

namespace randnet {

// For each of `rows`, the first row that is the same but for rounding or a little jitter. That is
// mostly the row itself.
std::vector<Index> near_copies(const Context& context, const Dataset& rows);

// If the inputs are categories, whose combinations the rows mostly cover and see again and again,
// then new rows will repeat these, and holding out all copies of one would measure the wrong thing.
// The result is then how many observations the sample stands for. `rows` counts the training rows.
// The result does not depend on the scale of the weights.
std::optional<double> recurring_observations(const SampleIndex& sample, const Dataset& data,
                                             Index rows);

}  // namespace randnet
