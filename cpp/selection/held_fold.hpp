// A fold that is diagonalised, and holds its test rows in that basis. It suits validators whose
// errors do not follow from the test rows' moments, or cost less without them.
#pragma once

#include "selection/validator.hpp"

namespace randnet {

struct HeldFold {
  HeldFold(const Context& context, Solver& whole, const Trial& trial, const Split& split);

  std::unique_ptr<Solver> own;  // null if the rows go singly
  Solver& solver;               // that one, or else the whole problem's
  double alpha_share = 1;
  std::vector<Index> rows;  // the test rows, thinned evenly if they are very many
  RowMatrix features;       // theirs
  Vector weights;           // with their emphasis
};

// The features of `x`, from the solver's origin and in its eigenbasis.
RowMatrix in_eigenbasis(const Context& context, Solver& solver, const Features& features,
                        const Rows& x);

// Calls visit(index) for each fold: on a thread each if their eigenproblems are too small to share.
void for_folds(const Context& context, const Solver& whole, Index folds,
               const std::function<void(Index)>& visit);

}  // namespace randnet
