// Rows that are overlapping windows of a series. A row held out at random then has near twins among
// the training rows, and its error says nothing of the future.
#pragma once

#include "data/rows.hpp"

namespace randnet {

// Whether most columns repeat another one, a row earlier or later and in any units. Rows that are
// merely sorted do not: a column is then as near its own next value as any other column's.
bool are_overlapping_windows(const Rows& rows);

}  // namespace randnet
