// The sums of the targets in each level of a column. They add, so a table that is larger than its
// sample can have them from all of its rows, wherever those are.
#pragma once

#include <functional>

#include "features/table/encoding.hpp"
#include "features/table/targets.hpp"

namespace randnet {

// A row for each level, in ascending order: its cell, its number of rows, and for each of the
// kTableParts the weighted sums of the targets and then the weight.
using LevelSums = RowMatrix;
inline constexpr Index kFirstLevelSum = 2;

struct LevelQuery {
  std::vector<Index> columns;
  // Of each: the sample's levels, ascending, and the share of all others to take by their hash.
  std::vector<Vector> sampled;
  std::vector<double> rates;
  TargetMap targets;
  double unit_weight;
  Index turn;  // as in Partition
};

// One for each column of the query.
using SumLevels = std::function<std::vector<LevelSums>(const LevelQuery&)>;

std::vector<LevelSums> sum_levels(const Context& context, const Dataset& data,
                                  const LevelQuery& query);
LevelSums add_level_sums(const LevelSums& a, const LevelSums& b);

}  // namespace randnet
