// What a solver returns.
#pragma once

#include <vector>

#include "solver/certificate.hpp"
#include "solver/route.hpp"

namespace randnet {

struct Solution {
  Matrix weights;
  double alpha = 0;
  Index rank_limit = 0;    // W has at most this rank, exactly
  double least_ridge = 0;  // the smallest equivalent ridge over the output directions
  Route route = Route::zero;
  std::vector<double> duality_gaps;  // after each iteration
  Certificate certificate;
  RowVector alphas;           // if each output has its own
  Matrix left, right;         // if they are not empty, W = left right'
  RowVector intercept_shift;  // if targets are missing

  // Whether rounding, and not the limit on iterations, kept it from its tolerance.
  [[nodiscard]] bool is_stuck(const Stopping& stopping) const {
    return certificate.duality_gap > stopping.tolerance &&
           std::ssize(duality_gaps) < stopping.max_iterations;
  }
};

}  // namespace randnet
