#include "selection/splits.hpp"

#include <algorithm>
#include <map>

namespace randnet {
namespace {

constexpr Index kMostCategories = 16;

Index count_within(const std::vector<double>& weights, double most) {
  Index count = 0;
  for (double sum = 0; count < std::ssize(weights); ++count) {
    sum += weights[count];
    if (sum >= most * (1 + 1e-9)) break;
  }
  return count;
}

bool has_few_categories(const Rows& inputs) {
  struct Column {
    std::vector<double> values;  // the distinct nonzero ones, until they are too many
    Index nonzeros = 0;
  };
  std::vector<Column> columns(inputs.cols());
  inputs.for_each_entry([&](Index, Index col, double value) {
    auto& [values, nonzeros] = columns[col];
    ++nonzeros;
    if (std::ssize(values) <= kMostCategories && std::ranges::find(values, value) == values.end()) {
      values.push_back(value);
    }
  });
  return std::ranges::all_of(columns, [&](const Column& column) {
    return std::ssize(column.values) + (column.nonzeros < inputs.rows() ? 1 : 0) <= kMostCategories;
  });
}

}  // namespace

SampleSplitter::SampleSplitter(const SampleIndex& sample, const Dataset& data)
    : sample_(sample), data_(data) {
  require(sample.size() == data.rows(), "The sample does not match its rows.");
  Vector rates(sample.size());
  for (Index k = 0; k < sample.size(); ++k) {
    const bool is_copy = k > 0 && sample.entries[k].key == sample.entries[k - 1].key;
    groups_.push_back(is_copy ? groups_.back() : distinct_rows());
    rates[k] = sample.rate_of(sample.entries[k]);
  }
  if (rates.size() > 0 && rates.maxCoeff() > rates.minCoeff()) {
    emphasis_ = rates.maxCoeff() / rates.array();
  }
}

// With regression targets, rows with equal inputs differ in key and are held out one by one.
bool SampleSplitter::rows_recur() const {
  return sample_.is_complete() &&
         data_.read_weights().sum() >= 4 * static_cast<double>(distinct_rows()) &&
         has_few_categories(data_.inputs);
}

bool SampleSplitter::is_scarce(Index parts) const {
  const auto is_short = [&](Index stratum) {
    return std::ranges::count(sample_.entries, stratum, &SampleIndex::Entry::stratum) <
           parts * kFewestSampledRows;
  };
  if (data_.targets.layout() != Rows::Layout::labels) return is_short(0);
  // More than two classes share one temperature, and have no threshold.
  return data_.targets.cols() == 2 && (is_short(0) || is_short(1));
}

Index SampleSplitter::rows_within(double weight) const {
  std::vector<double> weights(distinct_rows());
  for (Index k = 0; k < sample_.size(); ++k) weights[groups_[k]] += sample_.entries[k].weight;
  return count_within(weights, weight);
}

Validation SampleSplitter::folds(Index count) const {
  std::vector<Split> splits(std::min(count, distinct_rows()));
  for (Index k = 0; k < sample_.size(); ++k) {
    splits[groups_[k] % std::ssize(splits)].test.push_back(k);
  }
  return {Scheme::folds, std::move(splits), emphasis_};
}

Validation SampleSplitter::hold_out(Index count) const {
  Split split;
  for (Index k = 0; k < sample_.size() && groups_[k] < count; ++k) split.test.push_back(k);
  return {Scheme::hold_out, {std::move(split)}, {}};
}

Validation SampleSplitter::stratified_hold_out(Index parts) const {
  struct Stratum {
    std::vector<Index> groups;
    std::vector<double> weights;
    double total = 0;  // of all its rows, sampled or not
    double held = 0;
  };
  const std::vector<SampleIndex::Entry>& entries = sample_.entries;
  std::map<Index, Stratum> strata;
  for (Index k = 0; k < sample_.size(); ++k) {
    Stratum& stratum = strata[entries[k].stratum];
    stratum.groups.push_back(groups_[k]);
    stratum.weights.push_back(entries[k].weight);
    stratum.total += entries[k].weight / sample_.rate_of(entries[k]);
  }
  std::vector<bool> is_held(distinct_rows());
  for (const auto& [number, stratum] : strata) {
    const Index within = count_within(stratum.weights, stratum.total / static_cast<double>(parts));
    const Index count = std::max(within, Index{stratum.groups.size() > 1 ? 1 : 0});
    for (Index k = 0; k < count; ++k) is_held[stratum.groups[k]] = true;
  }

  Split split;
  for (Index k = 0; k < sample_.size(); ++k) {
    if (!is_held[groups_[k]]) continue;
    split.test.push_back(k);
    strata[entries[k].stratum].held += entries[k].weight;
  }
  Vector emphasis = Vector::Ones(sample_.size());
  double least = kInfinity;
  for (const Index k : split.test) {
    const Stratum& stratum = strata[entries[k].stratum];
    emphasis[k] = stratum.total / stratum.held;
    least = std::min(least, emphasis[k]);
  }
  for (const Index k : split.test) emphasis[k] /= least;
  return {Scheme::hold_out, {std::move(split)}, std::move(emphasis)};
}

}  // namespace randnet
