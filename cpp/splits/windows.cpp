#include "splits/windows.hpp"

#include <algorithm>

#include "support/products.hpp"

namespace randnet {
namespace {

constexpr Index kComparedRows = 96, kFewestWindows = 48, kProbedColumns = 8;

// Columns less their means, of length 1 unless they are constant.
Matrix unit_columns(Matrix block) {
  block.rowwise() -= RowVector(block.row(0));
  block.rowwise() -= RowVector(block.colwise().mean());
  for (auto column : block.colwise()) column.stableNormalize();
  return block;
}

// Indicators and counts can repeat each other by chance.
bool has_many_values(Vector column) {
  std::ranges::sort(column);
  return std::unique(column.begin(), column.end()) - column.begin() >= 12;
}

}  // namespace

bool are_overlapping_windows(const Rows& rows) {
  if (!rows.is_dense() || rows.rows() < kFewestWindows || rows.cols() < 3) return false;
  const Index count = std::min(rows.rows(), kComparedRows) - 1;
  const RowMatrix block = rows.slice((rows.rows() - count - 1) / 2, count + 1).read();
  const Matrix now = unit_columns(block.topRows(count)),
               next = unit_columns(block.bottomRows(count));
  const Index probes = std::min(rows.cols(), kProbedColumns);
  const Context context(1);
  Index repeated = 0;
  for (Index k = 0; k < probes; ++k) {
    const Index column = (2 * k + 1) * rows.cols() / (2 * probes);
    if (!has_many_values(block.col(column))) continue;
    const double own = 1 - now.col(column).dot(next.col(column));
    const double other =
        1 - std::max(multiply(context, next.transpose(), now.col(column)).maxCoeff(),
                     multiply(context, now.transpose(), next.col(column)).maxCoeff());
    repeated += own > 1e-9 && other < std::min(1e-4 * own, 1e-6) ? 1 : 0;
  }
  return 2 * repeated >= probes;
}

}  // namespace randnet
