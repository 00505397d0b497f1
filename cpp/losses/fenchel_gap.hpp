// The certificate of a loss. Any u whose columns add up to zero bounds half the minimum below:
//
//     ridge     -sum(l*(u)) - ||H'u||^2 / (2 alpha)
//     nuclear   -sum(l*(u)),    if ||H'u||_2 <= alpha / 2
//
// The derivatives at a point give one, once they are shrunk to meet those conditions.
#pragma once

#include "losses/descent.hpp"

namespace randnet {

// It takes a pass.
double lower_bound(const Context& context, const LossProblem& problem, const Loss& loss,
                   const SmoothPenalty& penalty, const Iterate& point);

// About what that would leave of the point's objective, without a pass.
double likely_gap(const Context& context, const SmoothPenalty& penalty, const Iterate& point);

}  // namespace randnet
