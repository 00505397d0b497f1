#include "splits/recurrence.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "data/cells.hpp"
#include "features/outliers.hpp"
#include "readout/predict.hpp"
#include "support/random.hpp"

namespace randnet {
namespace {

constexpr Index kSketchWidth = 8;
constexpr Index kMostCategories = 16;
constexpr double kOften = 4;
// With at most this many distinct rows, the data may be a complete truth table, even if each row is
// seen once.
constexpr double kLargestTruthTable = 16;

// A table's cells, for measuring distances. The huge codes for text and for missing cells would
// swamp the numbers, so they are moved into the numbers' range.
RowMatrix comparable_cells(const Rows& rows) {
  RowMatrix cells = rows.read();
  for (auto column : cells.colwise()) {
    std::vector<double> numbers{0};
    std::ranges::copy_if(column, std::back_inserter(numbers),
                         [](double cell) { return std::abs(cell) < kFirstTextCell; });
    std::ranges::sort(numbers);
    const double low = numbers[numbers.size() / 10], high = numbers[9 * numbers.size() / 10];
    const double spread = high > low ? high - low : 1;
    for (double& cell : column) {
      if (std::abs(cell) >= kFirstTextCell) cell = low + spread * (cell / kInfiniteCell);
      cell /= 8;  // so that none is still taken for a code
    }
  }
  return cells;
}

// Random projections of the standardised columns, which keep the distances between rows.
RowMatrix sketch_of(const Context& context, const Rows& rows, const std::optional<Rows>& weights,
                    Index stream) {
  if (const Rows some = rows.thinned_columns(); some.cols() < rows.cols()) {
    return sketch_of(context, some, weights, stream);
  }
  const ColumnStatistics whole = column_statistics(context, rows, weights);
  if (rows.is_dense() && whole.peaks().maxCoeff() >= kFirstTextCell) {
    const RowMatrix cells = comparable_cells(rows);
    return sketch_of(context, Rows::dense("X", cells), weights, stream);
  }
  const ColumnStatistics statistics = without_outliers(whole, {rows, rows, weights});
  Random random(0, stream);
  Matrix directions(rows.cols(), kSketchWidth);
  for (Index j = 0; j < rows.cols(); ++j) {
    const double deviation = std::sqrt(statistics.squares[j] / statistics.weight);
    const bool varies =
        deviation > std::max(kConstantDeviation * std::abs(statistics.mean[j]), 1e-150);
    for (double& entry : directions.row(j)) entry = varies ? random.normal() / deviation : 0;
  }
  directions /= std::sqrt(static_cast<double>(std::max(statistics.varying_columns(), Index{1})));
  RowMatrix sketch(rows.rows(), kSketchWidth);
  predict(context, {identity_map(rows.cols()), Precision::float64}, rows,
          {directions, Matrix(), RowVector::Zero(kSketchWidth)}, sketch);
  return sketch;
}

// How many combinations the columns allow, if each has few values. Neighbouring 0/1 columns that
// are never set together are one variable.
std::optional<double> count_cells(const Rows& inputs) {
  struct Column {
    std::vector<double> values;  // the distinct nonzero ones
    std::vector<Index> rows;     // that have one
  };
  if (inputs.cols() > kMostSummarised) return std::nullopt;
  std::vector<Column> columns(inputs.cols());
  bool has_few = true;
  inputs.for_each_entry([&](Index row, Index col, double value) {
    if (!has_few) return;
    auto& [values, rows] = columns[col];
    rows.push_back(row);
    if (std::ranges::find(values, value) == values.end()) values.push_back(value);
    has_few = std::ssize(values) <= kMostCategories;
  });
  if (!has_few) return std::nullopt;

  double cells = 1;
  std::vector<Index> owners(inputs.rows(), -1);  // the first column of the variable set in a row
  for (Index first = 0, col = 0; first < inputs.cols(); first = col) {
    const auto joins = [&](const Column& column) {
      return column.values.size() <= 1 && columns[first].values.size() <= 1 &&
             std::ranges::none_of(column.rows, [&](Index row) { return owners[row] == first; });
    };
    Index levels = 0, set = 0;
    for (; col < inputs.cols() && (col == first || joins(columns[col])); ++col) {
      for (const Index row : columns[col].rows) owners[row] = first;
      levels += std::ssize(columns[col].values);
      set += std::ssize(columns[col].rows);
    }
    cells *= static_cast<double>(levels + (set < inputs.rows() ? 1 : 0));
  }
  return cells;
}

// The fewest equally weighted observations of which these weights can be sums. If they have no
// common divisor, each counts as one.
double count_copies(const std::vector<double>& weights) {
  const double least = std::ranges::min(weights);
  double unit = least;
  for (double weight : weights) {  // Euclid's algorithm
    while (unit > 1e-7 * least)
      weight = std::exchange(unit, std::abs(std::remainder(weight, unit)));
    unit = weight;
    if (unit < 1e-4 * least) return static_cast<double>(weights.size());
  }
  return std::round(std::accumulate(weights.begin(), weights.end(), 0.0) / unit);
}

}  // namespace

std::vector<Index> near_copies(const Context& context, const Dataset& rows) {
  std::vector<Index> firsts(rows.rows());
  std::iota(firsts.begin(), firsts.end(), 0);
  if (firsts.empty()) return firsts;
  RowMatrix sketch = sketch_of(context, rows.inputs, rows.weights, 0);
  // As in row keys, the class is ignored: rows that differ only in it must be held out together.
  if (rows.targets.layout() != Rows::Layout::labels)
    sketch += sketch_of(context, rows.targets, rows.weights, 1);
  // A hundredth of the spacing that as many independent rows would have.
  const double radius = 0.01 * std::pow(static_cast<double>(rows.rows()),
                                        -1 / static_cast<double>(rows.inputs.cols()));
  const double max_distance = 2 * radius * std::sqrt(kSketchWidth);
  std::vector<Index> order = firsts;
  std::ranges::stable_sort(order, {}, [&](Index row) { return sketch(row, 0); });
  std::vector<bool> is_taken(order.size());
  for (auto leader = order.begin(); leader != order.end(); ++leader) {
    if (is_taken[*leader]) continue;
    std::vector<Index> group;
    for (auto row = leader;
         row != order.end() && sketch(*row, 0) <= sketch(*leader, 0) + max_distance; ++row) {
      if (is_taken[*row] || (sketch.row(*row) - sketch.row(*leader)).norm() > max_distance)
        continue;
      is_taken[*row] = true;
      group.push_back(*row);
    }
    const Index first = std::ranges::min(group);
    for (const Index row : group) firsts[row] = first;
  }
  return firsts;
}

// With regression targets, rows with equal inputs differ in key and are held out one by one.
std::optional<double> recurring_observations(const SampleIndex& sample, const Dataset& data,
                                             Index rows) {
  if (!sample.is_complete()) return std::nullopt;
  std::map<Index, std::vector<double>> by_class;  // each may have a weight of its own
  double distinct = 0;
  for (Index k = 0; k < sample.size(); ++k) {
    by_class[sample.entries[k].stratum].push_back(sample.entries[k].weight);
    if (k == 0 || sample.entries[k].key != sample.entries[k - 1].key) ++distinct;
  }
  double copies = 0;
  for (const auto& [stratum, weights] : by_class) copies += count_copies(weights);
  const double observations = std::max(copies, static_cast<double>(rows));
  if (observations < kOften * distinct && distinct > kLargestTruthTable) return std::nullopt;
  const std::optional<double> cells = count_cells(data.inputs);
  if (!cells || 2 * distinct < *cells) return std::nullopt;
  // With more distinct rows than input combinations, a held-out row's combination stays in
  // training, so only real repeats count, and not weights.
  if (distinct > *cells && static_cast<double>(rows) < kOften * distinct) return std::nullopt;
  if (observations >= kOften * distinct) return observations;
  const bool is_table = distinct == *cells && data.inputs.cols() > 1;
  return is_table ? std::optional(kOften * distinct) : std::nullopt;
}

}  // namespace randnet
