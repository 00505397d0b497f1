// The rules behind cv=None: the cheapest sound way to hold out rows.
#pragma once

#include "fit/training_data.hpp"

namespace randnet {

// The user's splits divide all rows, and any others divide the sample.
SplitPlan choose_splits(const Context& context, const Request& request, const TrainingData& data);

}  // namespace randnet
