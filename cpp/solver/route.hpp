// The way by which a solution was reached.
#pragma once

#include <algorithm>

#include "support/types.hpp"

namespace randnet {

enum class Route {
  zero,      // the penalty is so strong that W = 0
  cholesky,  // one factorisation, for one ridge
  eigen,     // the complete eigenbasis of G, in which every alpha is cheap
  svd,       // the same from the rows, without squaring the condition number
  subspace,  // a small basis that grows, for a G too large to diagonalise
  admm,
};

// The subspace, which grows by q directions a round, is faster once G is large both in itself and
// relative to q.
inline Route route_for_paths(Index dimension, Index outputs) {
  constexpr Index kLargestAlwaysDiagonalised = 512;
  constexpr Index kDimensionPerOutput = 40;
  const Index largest = std::max(kLargestAlwaysDiagonalised, kDimensionPerOutput * outputs);
  return dimension <= largest ? Route::eigen : Route::subspace;
}

}  // namespace randnet
