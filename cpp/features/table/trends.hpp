// Trend units: each is straight in one column's number, also far beyond the training range, where
// all other units are level.
#pragma once

#include "features/table/encoding.hpp"
#include "features/table/subsample.hpp"
#include "support/context.hpp"

namespace randnet {

// A unit's deviation on the training rows. It is so far above the other units' that the penalty
// leaves the whole slope to it.
inline constexpr double kTrendDeviation = 16;

// The part "trends", which a layer without any lacks. A row is the column, the numbers beyond which
// the unit is level, and the column's mean and deviation. A missing cell counts as the mean.
class Trends {
 public:
  Trends(const Parts& parts, Index inputs);

  [[nodiscard]] Index size() const { return rows_.rows(); }
  [[nodiscard]] Index column(Index unit) const { return static_cast<Index>(rows_(unit, 0)); }
  [[nodiscard]] RowMatrix units(const RowMatrix& cells) const;

 private:
  RowMatrix rows_;
};

struct FoundTrends {
  Parts::Values parts;
  RowMatrix slopes;  // of the subsample's targets, with a row for each unit
};

// A column has a trend if a line through its inner rows carries on into its outermost ones: the
// latest for a date, and those at both ends for a number. `cells` are the subsample's. Classes and
// labels have none, since their scores level off.
FoundTrends find_trends(const Context& context, const Subsample& subsample, const RowMatrix& cells,
                        const std::vector<unsigned>& kinds, const Encoding& encoding);

}  // namespace randnet
