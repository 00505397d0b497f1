// Least squares on 0/1 targets masks a class that lies between others. Linear discriminant analysis
// does not, and it is an affine map of the same scores, which W and C determine (Hastie, Buja and
// Tibshirani, "Penalized discriminant analysis", 1995).
#pragma once

#include "calibration/log_odds.hpp"

namespace randnet {

// The map's q x q weights, and its intercept in a last row. `system` has an intercept.
Matrix discriminant_map(const Context& context, const System& system, const Matrix& weights);

// Whether the map labels more held-out rows rightly than their scores do, and is clearly better
// by that count or by the log loss. If so, `calibration` becomes that of the mapped scores.
bool discriminates_better(const Context& context, const HeldOut& held, const Matrix& map,
                          Calibration& calibration);

}  // namespace randnet
