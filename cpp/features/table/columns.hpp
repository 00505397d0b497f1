// Decides what each column of a table is, and fits its curves.
#pragma once

#include "features/table/encoding.hpp"
#include "support/context.hpp"

namespace randnet {

struct ColumnTrainingData {
  const RowMatrix& cells;              // of the distinct sampled rows
  const std::vector<unsigned>& kinds;  // sets of CellKind
  const Vector& weights;               // of mean 1
  const std::vector<Index>& parts;     // see kTableParts
  // A few centred columns of total variance 1, which are zero in part 0. There are none if the
  // layer is drawn without targets.
  const RowMatrix& targets;
  // The targets, or their residuals after a fit on the other columns, which makes the means of rare
  // levels far less noisy.
  const RowMatrix& residuals;
  bool rows_recur;  // so a level with one distinct row is no ID
  std::uint64_t seed;
};

// A column that cannot help, being constant or an ID, gets no curve.
Parts::Values fit_curves(const Context& context, const ColumnTrainingData& training);

}  // namespace randnet
