// The moments on both sides of a split. Those of the training rows are the total less those of the
// test rows, so a fold reads only its test rows.
#pragma once

#include <functional>
#include <memory>

#include "solver/path_solver.hpp"
#include "validation/held_out.hpp"

namespace randnet {

// More folds than this are rebuilt for each use, not kept in memory.
inline constexpr Index kMostKeptFolds = 10;

// Up to this size, eigenproblems are quicker on a thread each than on all threads in turn.
inline constexpr Index kLargestOnOneThread = 1200;

inline constexpr const char* kEmptySplit =
    "A cross-validation split has no training rows or no test rows with weight.";

// What becomes of the test rows' G.
enum class Subtraction {
  copied,       // both sides have one
  in_place,     // the training moments take over its memory
  in_products,  // neither has one: the test moments hold rows, which each product with G subtracts
};

struct FoldMoments {
  std::vector<Index> test_rows;
  Moments test;  // empty if the split names its training rows, since nothing is then subtracted
  Moments train;
};

// `total` has all the rows of `data`, and maybe more.
FoldMoments fold_moments(const Context& context, const Features& features, const Dataset& data,
                         const Moments& total, const Split& split, Subtraction subtraction);

// A solver with the options of `whole`, on the training rows of a fold.
std::unique_ptr<PathSolver> fold_solver(const Context& context, const PathSolver& whole,
                                        Moments train);
// What a fold's alpha is, as a share of the whole fit's.
double alpha_share(const ValidationSet& set, const PathSolver& fold, const PathSolver& whole);

// Calls visit(index) for each fold: on a thread each, if their eigenproblems are too small to use
// several threads.
void for_folds(const Context& context, const PathSolver& whole, Index folds,
               const std::function<void(Index)>& visit);

}  // namespace randnet
