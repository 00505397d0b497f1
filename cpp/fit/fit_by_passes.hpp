// A readout under a loss other than the squared error. The moments only precondition its solver, so
// they may be of any precision.
#pragma once

#include "fit/job.hpp"
#include "losses/kept_rows.hpp"

namespace randnet {

// A pass over rows that are elsewhere, with these features measured from this origin.
using RemotePass = std::function<LossSums(const Features&, const RowVector&, const LossQuery&)>;

// `remote` serves unless the job has all of its rows.
Fit fit_by_passes(const Context& context, const Job& job, const RemotePass& remote);

}  // namespace randnet
