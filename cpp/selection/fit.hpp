// From moments to a finished readout, at the best scales of the targets and of a direct link.
#pragma once

#include "selection/choice.hpp"

namespace randnet {

// For two classes the weights and the intercept have one column, the second's less the first's.
// `start` is a nearby W, or is empty.
Fit fit_readout(const Context& context, const Request& request,
                std::shared_ptr<const Moments> moments, Evidence evidence,
                const Matrix& start = {});

}  // namespace randnet
