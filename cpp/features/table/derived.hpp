// Columns that are made from two of the table's. They get curves as the others do.
#pragma once

#include <vector>

#include "features/parts.hpp"

namespace randnet {

enum class Derivation {
  // (a - b) / (|a| + |b|), which rises with the ratio, has no tails, and is 0 where they are equal.
  contrast,
  // Both levels as one: a's position among the "paired_levels" times their number plus 2, and then
  // b's. Any other level comes after those, and a missing cell last.
  pair
};

struct DerivedColumn {
  Derivation kind;
  Index first, second;
};

// The parts "derived", with a row for each column, and "paired_levels". Either may be absent.
class DerivedColumns {
 public:
  DerivedColumns(const Parts& parts, Index inputs);
  static Parts::Values parts(const std::vector<DerivedColumn>& columns,
                             const std::vector<double>& levels);

  [[nodiscard]] const std::vector<DerivedColumn>& columns() const { return columns_; }
  // The cells, and then these columns.
  [[nodiscard]] RowMatrix appended_to(const RowMatrix& cells) const;

 private:
  [[nodiscard]] double position(double cell) const;

  std::vector<DerivedColumn> columns_;
  std::span<const double> levels_;
};

double contrast_of(double a, double b);

}  // namespace randnet
