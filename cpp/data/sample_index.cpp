#include "data/sample_index.hpp"

#include <algorithm>
#include <tuple>

namespace randnet {
namespace {

using SampleEntry = SampleIndex::Entry;

constexpr Index kHashedAtOnce = 131'072;
// The strata's own rows add at most one part in this many to a sample.
constexpr Index kStrataParts = 4;

void drop_beyond_limits(SampleIndex& sample) {
  std::erase_if(sample.entries, [&](const SampleEntry& entry) {
    return entry.key > sample.limit_of(entry.stratum);
  });
}

// The first of some copies stands for them all.
void join_copies(std::vector<SampleEntry>& entries) {
  const auto identity = [](const SampleEntry& entry) { return std::tie(entry.key, entry.stratum); };
  std::ranges::stable_sort(entries, {}, identity);
  std::vector<SampleEntry> distinct;
  for (const SampleEntry& entry : entries) {
    if (!distinct.empty() && identity(distinct.back()) == identity(entry)) {
      distinct.back().weight += entry.weight;
    } else {
      distinct.push_back(entry);
    }
  }
  entries = std::move(distinct);
}

// To admit `most` of the entries, and the strata's own.
void lower_limits(SampleIndex& sample, Index most) {
  const auto exclude = [](std::uint64_t& limit, const SampleEntry& entry) {
    limit = std::min(limit, std::max(entry.key, std::uint64_t{1}) - 1);
  };
  if (sample.size() > most) exclude(sample.limit, sample.entries[most]);
  std::vector<Index> counts(sample.own_limits.size());
  for (const SampleEntry& entry : sample.entries) {
    if (entry.stratum != kNoStratum) ++counts[entry.stratum];
  }
  Index seen = 0;
  for (std::size_t k = 0; k < counts.size(); ++k) {
    if (counts[k] > 0 || sample.own_limits[k] < kAllKeys) ++seen;
  }
  const Index quota = most / (kStrataParts * std::max(seen, Index{1}));
  std::ranges::fill(counts, 0);
  for (const SampleEntry& entry : sample.entries) {
    if (entry.stratum != kNoStratum && counts[entry.stratum]++ == quota) {
      exclude(sample.own_limits[entry.stratum], entry);
    }
  }
}

double priority_of(const SampleEntry& entry) {
  return entry.weight * (0x1p64 / (static_cast<double>(entry.key) + 1));
}

void thin_by_weight(SampleIndex& sample, double& sure_weight, Index most) {
  if (sample.size() > most) {
    std::vector<double> priorities(sample.size());
    std::ranges::transform(sample.entries, priorities.begin(), priority_of);
    std::ranges::nth_element(priorities, priorities.begin() + most, std::greater());
    sure_weight = std::max(sure_weight, priorities[most]);
  }
  std::erase_if(sample.entries,
                [&](const SampleEntry& entry) { return priority_of(entry) <= sure_weight; });
}

void settle(SampleIndex& sample, std::optional<Index> most) {
  drop_beyond_limits(sample);
  join_copies(sample.entries);
  if (!most) return;
  if (sample.sure_weight) return thin_by_weight(sample, *sample.sure_weight, *most);
  lower_limits(sample, *most);
  drop_beyond_limits(sample);
}

// Appends the rows of `part` that may be within the limits. They are numbered from `first`.
void admit(SampleIndex& sample, const std::vector<std::uint64_t>& keys, const Dataset& part,
           Index first) {
  std::uint64_t highest = sample.limit;
  for (const std::uint64_t own : sample.own_limits) highest = std::max(highest, own);
  std::vector<Index> rows;
  for (Index row = 0; row < part.rows(); ++row) {
    if (keys[row] <= highest) rows.push_back(row);
  }
  const Dataset found = part.select(rows);
  const std::vector<Index> strata = strata_of(found.targets);
  const Vector weights = found.read_weights();
  for (Index k = 0; k < found.rows(); ++k) {
    sample.entries.push_back({keys[rows[k]], strata[k], weights[k], first + rows[k]});
  }
}

SampleIndex combine_samples(const SampleIndex& a, const SampleIndex& b, double sign,
                            std::optional<Index> most) {
  require(a.own_limits.size() == b.own_limits.size(), "The samples differ in their strata.");
  SampleIndex both{a.entries, std::min(a.limit, b.limit), a.own_limits,
                   std::max(a.sure_weight, b.sure_weight)};
  for (const SampleEntry& entry : b.entries) {
    both.entries.push_back({entry.key, entry.stratum, sign * entry.weight, 0});
  }
  for (Index row = 0; row < both.size(); ++row) both.entries[row].row = row;
  for (std::size_t k = 0; k < both.own_limits.size(); ++k) {
    both.own_limits[k] = std::min(both.own_limits[k], b.own_limits[k]);
  }
  settle(both, most);
  return both;
}

}  // namespace

std::vector<Index> strata_of(const Rows& targets) {
  std::vector<Index> strata(targets.rows(), kNoStratum);
  const bool by_class = targets.layout() == Rows::Layout::labels;
  targets.for_each_entry([&](Index row, Index col, double) { strata[row] = by_class ? col : 0; });
  return strata;
}

std::uint64_t SampleIndex::limit_of(Index stratum) const {
  return stratum == kNoStratum ? limit : std::max(limit, own_limits.at(stratum));
}

double SampleIndex::rate_of(const Entry& entry) const {
  const double by_key = (static_cast<double>(limit_of(entry.stratum)) + 1) / 0x1p64;
  return sure_weight > entry.weight ? std::min(by_key, entry.weight / *sure_weight) : by_key;
}

double SampleIndex::distinct_among(Index rows) const {
  double distinct = 0;
  for (const Entry& entry : entries) distinct += 1 / rate_of(entry);
  // The estimate is good to a few per cent, and most data has no copies at all.
  return is_complete() || distinct < 0.9 * static_cast<double>(rows) ? distinct
                                                                     : static_cast<double>(rows);
}

void SampleIndex::validate() const {
  const auto is_within = [this](const Entry& entry) {
    return entry.key <= limit_of(entry.stratum);
  };
  require(
      std::ranges::is_sorted(entries, {}, &Entry::key) && std::ranges::all_of(entries, is_within),
      "'keys' should ascend, up to the limit.");
}

SampleIndex SampleIndex::rearranged(const std::vector<Index>& sources) const {
  SampleIndex result{entries, limit, {}, sure_weight};
  std::vector<Index> places(own_limits.size(), kNoStratum);
  for (const Index source : sources) {
    if (source >= 0) places.at(source) = std::ssize(result.own_limits);
    result.own_limits.push_back(source >= 0 ? own_limits[source] : kAllKeys);
  }
  for (Entry& entry : result.entries) {
    if (entry.stratum != kNoStratum) entry.stratum = places[entry.stratum];
  }
  return result;
}

SampleIndex SampleIndex::faded(double factor, double least) const {
  SampleIndex result{{}, limit, own_limits, factor * sure_weight.value_or(0)};
  for (Index row = 0; row < size(); ++row) {
    const auto& [key, stratum, weight, unused] = entries[row];
    if (factor * weight >= least) result.entries.push_back({key, stratum, factor * weight, row});
  }
  return result;
}

SampleIndex draw_sample(const Context& context, const Dataset& data, const SampleIndex& like,
                        std::optional<Index> most) {
  SampleIndex sample{{}, like.limit, like.own_limits, like.sure_weight};
  for (Index first = 0; first < data.rows(); first += kHashedAtOnce) {
    const Dataset part = data.slice(first, kHashedAtOnce);
    admit(sample, row_keys(context, part), part, first);
    settle(sample, most);
  }
  return sample;
}

SampleIndex sample_by_keys(const std::vector<std::uint64_t>& keys, const Dataset& data,
                           const SampleIndex& like, Index most) {
  require(std::ssize(keys) == data.rows(), "Each row needs one key.");
  SampleIndex sample{{}, like.limit, like.own_limits, like.sure_weight};
  admit(sample, keys, data, 0);
  settle(sample, most);
  return sample;
}

SampleIndex add_samples(const SampleIndex& a, const SampleIndex& b, Index most) {
  return combine_samples(a, b, 1, most);
}

SampleIndex subtract_from_sample(const Context& context, const SampleIndex& sample,
                                 const Dataset& data, const Vector& left) {
  const SampleIndex part = draw_sample(context, data, sample, std::nullopt);
  const SampleIndex sum = combine_samples(sample, part, 1, std::nullopt);
  const SampleIndex difference = combine_samples(sample, part, -1, std::nullopt);
  const Index classes = left.size() - 1;
  require(classes == 0 || classes == std::ssize(sample.own_limits), "The classes do not match.");
  SampleIndex rest{{}, sample.limit, sample.own_limits};
  Vector sampled = Vector::Zero(left.size());
  for (Index k = 0; k < difference.size(); ++k) {
    const SampleEntry& entry = difference.entries[k];
    // A row that recurs often has a summed weight, which may once have been far larger.
    const double rounding = 1e-7 * sum.entries[k].weight;
    require(entry.weight >= -rounding, kNotLearned);
    if (entry.weight <= rounding) continue;
    rest.entries.push_back(entry);
    sampled[classes] += entry.weight;
    if (classes > 0 && entry.stratum != kNoStratum) sampled[entry.stratum] += entry.weight;
  }
  require((sampled.array() <= left.array() * (1 + 1e-6)).all(), kNotLearned);
  if (left[classes] > 0) return rest;
  return {{}, kAllKeys, std::vector(sample.own_limits.size(), kAllKeys)};
}

}  // namespace randnet
