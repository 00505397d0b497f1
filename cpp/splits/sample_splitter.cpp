#include "splits/sample_splitter.hpp"

#include <algorithm>
#include <map>

#include "splits/recurrence.hpp"

namespace randnet {
namespace {

Index count_within(const std::vector<double>& weights, double most) {
  Index count = 0;
  for (double sum = 0; count < std::ssize(weights); ++count) {
    sum += weights[count];
    if (sum >= most * (1 + 1e-9)) break;
  }
  return count;
}

}  // namespace

SampleSplitter::SampleSplitter(const Context& context, const SampleIndex& sample,
                               const Dataset& data, Partition partition)
    : sample_(sample), data_(data) {
  require(sample.size() == data.rows(), "The sample does not match its rows.");
  const std::vector<SampleIndex::Entry>& entries = sample.entries;
  const auto is_copy = [&](Index k) { return k > 0 && entries[k].key == entries[k - 1].key; };
  const std::vector<Index> firsts = near_copies(context, data);
  Index near = 0;
  for (Index k = 0; k < sample.size(); ++k) near += firsts[k] != k && !is_copy(k) ? 1 : 0;
  // A few near copies arise by chance, and do no harm.
  const bool joins_near_copies = 25 * near > sample.size();
  allows_leave_one_out_ = !joins_near_copies && partition.count == 0;

  const std::vector<Index> parts = partition.count > 0 ? parts_of_rows(data.inputs, partition)
                                                       : std::vector<Index>(entries.size());
  Vector rates(sample.size());
  for (Index k = 0; k < sample.size(); ++k) {
    const Index first = joins_near_copies ? firsts[k] : k;
    if (is_copy(k) || first < k) {
      groups_.push_back(groups_[is_copy(k) ? k - 1 : first]);
    } else {
      groups_.push_back(parts[k] == 0 ? distinct_++ : -1);
    }
    rates[k] = sample.rate_of(entries[k]);
  }
  if (rates.size() > 0 && rates.maxCoeff() > rates.minCoeff()) {
    importance_weights_ = rates.maxCoeff() / rates.array();
  }
}

bool SampleSplitter::has_lone_classes() const {
  if (data_.targets.layout() != Rows::Layout::labels) return false;
  std::vector<Index> counts(data_.targets.cols());
  for (const SampleIndex::Entry& entry : sample_.entries) ++counts.at(entry.stratum);
  const Index lone = std::ranges::count(counts, 1);
  const Index present = std::ssize(counts) - std::ranges::count(counts, 0);
  return lone > 0 && (present - lone < 2 || 2 * lone > sample_.size());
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
  for (Index k = 0; k < sample_.size(); ++k) {
    if (groups_[k] >= 0) weights[groups_[k]] += sample_.entries[k].weight;
  }
  return count_within(weights, weight);
}

SplitPlan SampleSplitter::folds(Index count) const {
  std::vector<Split> splits(std::min(count, distinct_rows()));
  for (Index k = 0; k < sample_.size(); ++k) {
    if (groups_[k] >= 0) splits[groups_[k] % std::ssize(splits)].test.push_back(k);
  }
  return {Scheme::folds, std::move(splits), importance_weights_};
}

SplitPlan SampleSplitter::hold_out(Index count) const {
  Split split;
  for (Index k = 0; k < sample_.size(); ++k) {
    if (0 <= groups_[k] && groups_[k] < count) split.test.push_back(k);
  }
  return {Scheme::hold_out, {std::move(split)}, {}};
}

SplitPlan SampleSplitter::stratified_hold_out(Index parts) const {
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
    stratum.total += entries[k].weight / sample_.rate_of(entries[k]);
    if (groups_[k] < 0) continue;
    stratum.groups.push_back(groups_[k]);
    stratum.weights.push_back(entries[k].weight);
  }
  std::vector<bool> is_held(distinct_rows());
  for (const auto& [number, stratum] : strata) {
    const Index within = count_within(stratum.weights, stratum.total / static_cast<double>(parts));
    const Index count = std::max(within, Index{stratum.groups.size() > 1 ? 1 : 0});
    for (Index k = 0; k < count; ++k) is_held[stratum.groups[k]] = true;
  }

  Split split;
  for (Index k = 0; k < sample_.size(); ++k) {
    if (groups_[k] < 0 || !is_held[groups_[k]]) continue;
    split.test.push_back(k);
    strata[entries[k].stratum].held += entries[k].weight;
  }
  Vector importance_weights = Vector::Ones(sample_.size());
  double least = kInfinity;
  for (const Index k : split.test) {
    const Stratum& stratum = strata[entries[k].stratum];
    importance_weights[k] = stratum.total / stratum.held;
    least = std::min(least, importance_weights[k]);
  }
  for (const Index k : split.test) importance_weights[k] /= least;
  return {Scheme::hold_out, {std::move(split)}, std::move(importance_weights)};
}

}  // namespace randnet
