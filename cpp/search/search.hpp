// The choice of alpha and the rank on held-out rows.
#pragma once

#include <functional>

#include "search/path.hpp"

namespace randnet {

enum class AlphaRule { search, candidates, lcurve, radius };

// What is to be chosen, and among what.
struct Search {
  AlphaRule rule = AlphaRule::search;
  std::vector<double> candidates;  // ascending; a single one fixes alpha, and none means any
  double radius = 0;
  std::optional<Index> rank;   // for a rank penalty; without one, it is chosen
  bool is_per_output = false;  // whether each output has an alpha of its own
  RowVector alpha_of_each;     // if an earlier fit chose those

  [[nodiscard]] bool is_settled(Penalty penalty) const {
    return candidates.size() == 1 && (penalty != Penalty::rank || rank);
  }
};

struct Choice {
  Strength strength;
  double error = kInfinity;  // held out; with a scorer for each output, the mean negated score
  Path path;                 // empty with an alpha for each output
};

// The user's score of a strength, in which more is better: one number, or one for each output.
using Scorer = std::function<RowVector(const Strength&)>;

// By the scorer or, if that is empty, by the squared error.
Choice choose_strength(const Context& context, const PathSolver& solver, Validator& validator,
                       const Search& search, const std::optional<Guess>& guess,
                       const Scorer& scorer);

// Of alpha_max, when no rows can be held out. A stronger nuclear-norm penalty drops the directions
// that tell similar classes apart.
inline constexpr double kNuclearShareByRule = 0.08;

// The alpha for when no rows can be held out: enough to tame the weights, and little enough to fit
// every row.
double alpha_by_rule(const Context& context, const PathSolver& solver);

}  // namespace randnet
