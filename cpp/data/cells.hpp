// The cells of a table as finite numbers, so that rows of any table can be hashed, sampled and
// stored like those of a matrix. A cell's number depends on nothing but the cell: parts of a table
// that are read apart agree without a shared list of levels. Saved models hold these numbers, so
// the mapping must never change.
#pragma once

#include <algorithm>
#include <cmath>
#include <string_view>

namespace randnet {

inline constexpr double kMissingCell = -0x1p302;
inline constexpr double kInfiniteCell = 0x1p301;
inline constexpr double kFirstTextCell = 0x1p300;  // texts lie from here up to kInfiniteCell

inline double cell_of_number(double value) {
  return std::isnan(value) ? kMissingCell : std::clamp(value, -kInfiniteCell, kInfiniteCell);
}

constexpr bool is_text_cell(double cell) { return kFirstTextCell <= cell && cell < kInfiniteCell; }
constexpr bool is_number_cell(double cell) { return cell != kMissingCell && !is_text_cell(cell); }

// What a column's cells have been. A column is described by a set of these.
enum CellKind : unsigned {
  kNumbers = 1,
  kTexts = 2,  // that spell neither a number nor a date
  kDates = 4,
  kDurations = 8,
  kStrings = 16,     // the cells were written as strings, whatever they spell
  kCategories = 32,  // the column's type says that its values are levels
  kLevels = 64,      // they are to be taken as levels, even if they are numbers
};

struct ParsedCell {
  double value;  // NaN if it is missing
  unsigned kind;
};

// A text that spells a number or a boolean is that number, and an ISO 8601 date is its seconds
// since 1970, so a column means the same whether or not a CSV reader has parsed it. "", "nan" and
// "NaN" are missing. Any other text becomes a 52-bit hash.
ParsedCell cell_of_text(std::string_view text);

}  // namespace randnet
