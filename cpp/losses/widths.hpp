// What the robust losses take from the residuals of some rows.
#pragma once

#include "losses/loss.hpp"

namespace randnet {

// Of each column, at its own share.
RowVector weighted_quantiles(const RowMatrix& values, const Vector& weights,
                             const RowVector& shares);

// The loss's widths for residuals such as these.
RowVector widths_for(LossKind kind, const RowMatrix& residuals, const Vector& weights);

}  // namespace randnet
