// From rows to moments, block by block, never holding all of H.
#pragma once

#include "moments/moments.hpp"

namespace randnet {

// Up to this many distinct weights, integers sum the rows of each apart at little extra cost.
inline constexpr Index kMostGroupedWeights = 8;

enum class Storage { smallest, rows, sums };

Moments accumulate(const Context& context, const Features& features, const Dataset& data,
                   Storage storage = Storage::smallest);

// The moments of `data`, held in the way that adds to or subtracts from `other` best.
Moments accumulate_to_add(const Context& context, const Features& features, const Dataset& data,
                          const Moments& other);
Moments accumulate_to_subtract(const Context& context, const Features& features,
                               const Dataset& data, const Moments& other);

// The upper-triangular R of the QR factorisation of [H T], weighted and, if asked, centred. It
// holds what G and C hold without squaring the condition number.
Matrix triangular_factor(const Context& context, const Features& features, const Dataset& data,
                         bool centred);

}  // namespace randnet
