#include "features/table/derived.hpp"

#include "data/cells.hpp"

namespace randnet {

double contrast_of(double a, double b) {
  const double size = std::abs(a) + std::abs(b);
  // The cells of texts and of gaps are huge too.
  return size > 0x1p126 ? kMissingCell : (size > 0 ? (a - b) / size : 0);
}

DerivedColumns::DerivedColumns(const Parts& parts, Index inputs) {
  if (!parts.has("derived")) return;
  for (const auto row : parts.matrix("derived", Parts::kAny, 3).rowwise()) {
    columns_.push_back({static_cast<Derivation>(Parts::index_in("derived", row[0], 0, 2)),
                        Parts::index_in("derived", row[1], 0, inputs),
                        Parts::index_in("derived", row[2], 0, inputs)});
  }
  if (std::ranges::count(columns_, Derivation::pair, &DerivedColumn::kind) == 0) return;
  const RowVector& levels = parts.vector("paired_levels");
  levels_ = {levels.data(), static_cast<std::size_t>(levels.size())};
  require(std::ranges::adjacent_find(levels_, std::greater_equal()) == levels_.end(),
          "'paired_levels' should ascend.");
}

Parts::Values DerivedColumns::parts(const std::vector<DerivedColumn>& columns,
                                    const std::vector<double>& levels) {
  if (columns.empty()) return {};
  RowMatrix rows(columns.size(), 3);
  for (Index k = 0; const auto [kind, first, second] : columns) {
    rows.row(k++) << static_cast<double>(kind), static_cast<double>(first),
        static_cast<double>(second);
  }
  Parts::Values values{{"derived", std::move(rows)}};
  if (!levels.empty()) {
    values.emplace("paired_levels", RowVector(RowVector::Map(levels.data(), std::ssize(levels))));
  }
  return values;
}

double DerivedColumns::position(double cell) const {
  const auto found = std::ranges::lower_bound(levels_, cell);
  const bool is_known = found != levels_.end() && *found == cell;
  return static_cast<double>(is_known ? found - levels_.begin()
                                      : std::ssize(levels_) + (cell == kMissingCell ? 1 : 0));
}

RowMatrix DerivedColumns::appended_to(const RowMatrix& cells) const {
  RowMatrix all(cells.rows(), cells.cols() + std::ssize(columns_));
  all.leftCols(cells.cols()) = cells;
  const auto positions = static_cast<double>(levels_.size() + 2);
  for (Index i = 0; i < cells.rows(); ++i) {
    for (Index j = cells.cols(); const auto [kind, first, second] : columns_) {
      const double a = cells(i, first), b = cells(i, second);
      all(i, j++) =
          kind == Derivation::pair ? position(a) * positions + position(b) : contrast_of(a, b);
    }
  }
  return all;
}

}  // namespace randnet
