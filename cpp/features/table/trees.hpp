// Finds rules by boosting randomised trees. Each split offers the rule of its smaller side, and the
// best of those are kept. The trees' own values are thrown away: the readout weighs all rules anew.
#pragma once

#include "features/table/rules.hpp"
#include "features/table/subsample.hpp"
#include "support/context.hpp"

namespace randnet {

struct GrownRules {
  std::vector<RuleTest> tests;  // with thresholds on the subsample's coordinates
  std::vector<Index> units;     // at most as many as were wanted, the best first
  Eigen::VectorXf residuals;    // the length of the trees' residual in each row
  double real_share = 0;  // of what the last trees seemed to gain, by the rows that they left out

  // Drops the units after the first `count`, and the tests that no unit needs.
  void keep(Index count);
};

// The residuals of the subsample's targets after a few boosted trees.
FloatRows tree_residuals(const Context& context, const Subsample& subsample, std::uint64_t seed);

GrownRules grow_rules(const Context& context, const Subsample& subsample, Index wanted,
                      std::uint64_t seed);

}  // namespace randnet
