// Decides what each column of a table is, and fits its curves.
#pragma once

#include "features/table/level_sums.hpp"
#include "support/context.hpp"

namespace randnet {

struct ColumnTrainingData {
  const RowMatrix& cells;              // of the distinct sampled rows, with derived columns
  const std::vector<unsigned>& kinds;  // sets of CellKind, of the table's own
  const std::vector<DerivedColumn>& derived;
  const Vector& weights;            // of mean 1
  const std::vector<Index>& parts;  // see kTableParts
  // A few centred columns of total variance 1, which are zero in part 0. There are none if the
  // layer is drawn without targets.
  const RowMatrix& targets;
  // The targets, or their residuals after a fit on the other columns, which makes the means of rare
  // levels far less noisy.
  const RowMatrix& residuals;
  bool rows_recur;  // so a level with one distinct row is no ID
  std::uint64_t seed;
  const std::map<Index, LevelSums>& of_all_rows;  // for some columns, where the sample is not all
};

// Which levels the sample has too few rows of, among `rows` in all. Sets the query's first members.
LevelQuery levels_beyond_sample(const Context& context, const RowMatrix& cells,
                                const std::vector<unsigned>& kinds, Index rows);

// A column that cannot help, being constant or an ID, gets no curve.
Parts::Values fit_curves(const Context& context, const ColumnTrainingData& training);

}  // namespace randnet
