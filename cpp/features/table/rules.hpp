// Rule units: each is `height` where all of its tests of single coordinates hold, and else 0.
#pragma once

#include <vector>

#include "features/parts.hpp"

namespace randnet {

// A test holds for a row if its parent does, and the coordinate lies on its side of the threshold.
struct RuleTest {
  Index parent;  // an earlier test, or -1
  Index coordinate;
  double threshold;
  bool is_above;
};

// The least height. Its multiples by powers of two up to 64 are whole levels at 12 bits, and within
// 1% of that at 8.
inline constexpr double kLeastRuleHeight = 16.0 / 2047;
inline constexpr int kMostRuleDoublings = 6;

// The parts "tests", with a row for each; "rules", the tests that are units; and "rule_height".
// A layer without rules has none of them.
class Rules {
 public:
  Rules(const Parts& parts, Index coordinates);
  static Parts::Values parts(const std::vector<RuleTest>& tests, const std::vector<Index>& units,
                             double height);

  [[nodiscard]] Index size() const { return std::ssize(units_); }
  [[nodiscard]] double height() const { return height_; }
  // Always from doubles, so that every precision agrees on which rules hold.
  template <class T>
  void fill(const RowMatrix& coordinates, RowBlock<T> out) const;

 private:
  std::vector<RuleTest> tests_;
  std::vector<Index> units_;
  double height_ = 0;
};

}  // namespace randnet
