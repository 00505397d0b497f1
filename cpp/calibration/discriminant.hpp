// Least squares on 0/1 targets masks a class that lies between others. Linear discriminant analysis
// does not, and it is an affine map of the same scores, which W and C determine (Hastie, Buja and
// Tibshirani, "Penalized discriminant analysis", 1995).
#pragma once

#include "validation/held_out.hpp"

namespace randnet {

// The map's q x q weights, and its intercept in a last row. `system` has an intercept.
Matrix discriminant_map(const Context& context, const System& system, const Matrix& weights);

RowMatrix discriminants(const Context& context, const RowMatrix& scores, const Matrix& map);

// Whether these scores label clearly more of the rows rightly than their own, by McNemar's test.
bool labels_better(const HeldOut& held, const RowMatrix& scores);

}  // namespace randnet
