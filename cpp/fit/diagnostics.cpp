#include "fit/diagnostics.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace randnet {

std::optional<Index> class_not_held_out(const Dataset& rows, const std::vector<Split>& splits) {
  const std::vector<Index> classes = strata_of(rows.targets);
  std::array<bool, 2> is_held{};
  for (const Split& split : splits) {
    for (const Index row : split.test) is_held.at(classes.at(row)) = true;
  }
  for (Index row = 0; splits.empty() && row < rows.rows(); ++row) is_held.at(classes[row]) = true;
  if (is_held[0] && is_held[1]) return std::nullopt;
  return is_held[0] ? 1 : 0;
}

std::optional<double> imbalance(const System& system, Route route) {
  std::vector<double> varying;
  for (const double squares : system.diagonal()) {
    if (squares > 0) varying.push_back(squares);
  }
  if (varying.empty() || route == Route::cholesky) return std::nullopt;
  const auto median = varying.begin() + (std::ssize(varying) - 1) / 2;
  std::nth_element(varying.begin(), median, varying.end());
  const double ratio = system.diagonal().maxCoeff() / *median;
  const double widest_span = route == Route::svd ? 1e22 : 1e11;  // of eigenvalues
  return ratio > widest_span ? std::optional(std::sqrt(ratio)) : std::nullopt;
}

bool is_at_interpolation_peak(const PathSolver& solver, Index rows) {
  const Index width = solver.system().width(), margin = std::max(width / 20, Index{1});
  // Features that span fewer directions than there are rows cannot pass through them all.
  const Index spanned = solver.is_diagonalised() ? solver.spectrum().resolved() : width;
  return std::abs(rows - width) <= margin && spanned >= rows - 1 - margin;
}

}  // namespace randnet
