// From moments to a finished readout, by a plan.
#pragma once

#include "fit/fit_by_passes.hpp"

namespace randnet {

// `moments` are those of the complete rows, at one of the plan's precisions. `start` is a nearby W,
// or is empty. For two classes the weights and the intercept have one column, the second's less the
// first's.
Fit fit_readout(const Context& context, const Plan& plan, const TrainingData& data,
                const Features& features, std::shared_ptr<const Moments> moments,
                const Matrix& start = {}, UserScorer scorer = {}, const RemotePass& remote = {});

}  // namespace randnet
