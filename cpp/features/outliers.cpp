#include "features/outliers.hpp"

#include <algorithm>

#include "features/scaling.hpp"

namespace randnet {
namespace {

constexpr double kGap = 8;          // an outlier is this many times as far out as any ordinary cell
constexpr double kLeastBulk = 0.8;  // of the weight

struct Cell {
  double value, weight;
};

// The cells on the median's side of a wide gap in the values, or none if there is no such gap.
std::vector<Cell> bulk_of(std::vector<Cell> cells, double weight) {
  std::ranges::sort(cells, {}, &Cell::value);
  auto middle = cells.begin();
  double below = middle->weight;
  while (below < weight * (0.5 - 1e-9)) below += (++middle)->weight;
  const auto distance = [median = middle->value](const Cell& cell) {
    return std::abs(cell.value - median);
  };
  std::ranges::sort(cells, {}, distance);
  double sum = 0, off_centre = 0;
  for (auto cell = cells.begin(); cell + 1 != cells.end(); ++cell) {
    const double from_median = distance(*cell);
    sum += cell->weight;
    off_centre += from_median > 0 ? cell->weight : 0;
    // In a column that is mostly one value, the first few others are not yet its ordinary cells.
    const bool is_bulk =
        sum >= kLeastBulk * weight && off_centre > 2 * (weight - sum) + 1e-9 * weight;
    if (is_bulk && distance(cell[1]) > kGap * from_median) {
      return {cells.begin(), cell + 1};
    }
  }
  return {};
}

}  // namespace

std::vector<Index> suspect_columns(const ColumnStatistics& inputs) {
  const auto shared = columns_in_one_unit(inputs);
  std::vector<Index> suspects;
  for (Index j = 0; j < inputs.mean.size(); ++j) {
    if (shared && (*shared)[j] && inputs.minimum[j] == 0) continue;  // pixels and counts
    const double deviation = std::sqrt(inputs.squares[j] / inputs.weight);
    const double below = inputs.mean[j] - inputs.minimum[j];
    const double above = inputs.maximum[j] - inputs.mean[j];
    // Few outliers lie many deviations out. Many draw the mean out, but stay on one side of it.
    const bool is_lopsided = std::min(below, above) < 0.75 * deviation;
    if (std::max(below, above) > (is_lopsided ? 1.9 : 7) * deviation) suspects.push_back(j);
  }
  return suspects;
}

ColumnStatistics without_outliers(ColumnStatistics inputs, const Dataset& sample) {
  const std::vector<Index> suspects = suspect_columns(inputs);
  if (suspects.empty() || sample.rows() == 0) return inputs;
  const Vector weights = sample.read_weights();
  std::vector<std::vector<Cell>> columns(inputs.mean.size());
  // The extremes may lie outside the sample.
  for (const Index j : suspects) columns[j] = {{inputs.minimum[j], 0}, {inputs.maximum[j], 0}};
  sample.inputs.for_each_entry([&](Index i, Index j, double value) {
    if (!columns[j].empty()) columns[j].push_back({value, weights[i]});
  });
  const double total = weights.sum();
  for (const Index j : suspects) {
    std::vector<Cell>& cells = columns[j];
    double stored = 0;
    for (const Cell& cell : cells) stored += cell.weight;
    if (std::ssize(cells) - 2 < sample.rows()) cells.push_back({0, std::max(total - stored, 0.0)});
    const std::vector<Cell> bulk = bulk_of(std::move(cells), total);
    double weight = 0, mean = 0, variance = 0;
    for (const Cell& cell : bulk) weight += cell.weight;
    for (const Cell& cell : bulk) mean += cell.weight / weight * cell.value;
    for (const Cell& cell : bulk) variance += cell.weight / weight * std::pow(cell.value - mean, 2);
    if (variance == 0 || 2 * variance * inputs.weight > inputs.squares[j]) continue;
    const auto [lowest, highest] = std::ranges::minmax(bulk, {}, &Cell::value);
    inputs.mean[j] = mean;
    inputs.squares[j] = variance * inputs.weight;
    inputs.minimum[j] = lowest.value;
    inputs.maximum[j] = highest.value;
  }
  return inputs;
}

}  // namespace randnet
