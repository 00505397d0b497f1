// Finds rules by boosting randomised trees. Each split offers the rule of its smaller side, and the
// best of those are kept. The trees' own values are thrown away: the readout weighs all rules anew.
#pragma once

#include "features/table/lesson.hpp"
#include "features/table/rules.hpp"
#include "support/context.hpp"

namespace randnet {

struct GrownRules {
  std::vector<RuleTest> tests;  // with thresholds on the lesson's coordinates
  std::vector<Index> units;     // at most as many as were wanted, the best first
  Eigen::VectorXf misses;       // the length of the trees' residual in each row

  // Drops the units after the first `count`, and the tests that no unit needs.
  void keep(Index count);
};

// What a few trees leave of the lesson's targets.
FloatRows tree_residuals(const Context& context, const Lesson& lesson, std::uint64_t seed);

GrownRules grow_rules(const Context& context, const Lesson& lesson, Index wanted,
                      std::uint64_t seed);

}  // namespace randnet
