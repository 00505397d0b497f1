// Cells far beyond the rest of their column, such as -9999 for "missing". One of them can carry
// nearly all of the column's variance, and standardising then flattens the real values.
#pragma once

#include "data/dataset.hpp"

namespace randnet {

// The columns whose statistics allow that they have such cells, which only a sample can confirm.
std::vector<Index> suspect_columns(const ColumnStatistics& inputs);

// The statistics without those cells. A heavy tail has no gap in it, and stays.
ColumnStatistics without_outliers(ColumnStatistics inputs, const Dataset& sample);

}  // namespace randnet
