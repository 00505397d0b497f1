// A fold that is diagonalised, and holds its test rows in that basis. It suits validators whose
// errors do not follow from the test rows' moments, or cost less without them.
#pragma once

#include "validation/fold.hpp"

namespace randnet {

struct SpectralFold {
  SpectralFold(const Context& context, PathSolver& whole, const ValidationSet& set,
               const Split& split);

  std::unique_ptr<PathSolver> own;  // null if the test rows are left out by their leverages
  PathSolver& solver;               // `own`, or else that of the whole system
  double share;                     // of the whole fit's alpha
  std::vector<Index> rows;          // the test rows, thinned evenly if they are very many
  RowMatrix features;               // of the test rows, in the solver's eigenbasis
  Vector weights;                   // of the test rows, times their importance weights
};

// The features of `x`, from the solver's origin and in its eigenbasis.
RowMatrix in_eigenbasis(const Context& context, PathSolver& solver, const Features& features,
                        const Dataset& data);

}  // namespace randnet
