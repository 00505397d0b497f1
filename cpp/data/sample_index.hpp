// Which rows a bounded sample holds: those with the least keys overall, and the least of each
// stratum. So it depends neither on the order of the rows nor on how they were split among calls or
// machines, and a row that is forgotten can be found in it.
//
// A plain sample of a million rows can miss a rare class altogether. So each class is a stratum
// with rows of its own; without classes, the one stratum is the rows that have a nonzero target.
//
// Where old rows fade, most would weigh nothing. A row's chance then follows its weight: the sample
// holds those with the least key for their weight, an order that fading does not change.
#pragma once

#include "data/dataset.hpp"

namespace randnet {

inline constexpr std::uint64_t kAllKeys = std::numeric_limits<std::uint64_t>::max();
inline constexpr Index kNoStratum = -1;

inline constexpr const char* kNotLearned =
    "These rows cannot be removed: the model has not learned them, or not with these targets and "
    "weights.";

std::vector<Index> strata_of(const Rows& targets);

struct SampleIndex {
  // Copies of a row are one entry, with their weights added.
  struct Entry {
    std::uint64_t key;
    Index stratum;  // class labels are not part of a key, so this tells rows with one key apart
    double weight;
    Index row;  // its position in what the sample was last made from
  };

  std::vector<Entry> entries;  // by ascending key
  // A row is sampled if its key is at most `limit`, or at most its stratum's own limit. Limits only
  // ever fall, so no row that was left out is wanted later.
  std::uint64_t limit = kAllKeys;
  std::vector<std::uint64_t> own_limits;
  // If chances follow weights: the least weight that is sure to be sampled.
  std::optional<double> sure_weight;

  [[nodiscard]] Index size() const { return std::ssize(entries); }
  [[nodiscard]] bool is_complete() const {
    return limit == kAllKeys && sure_weight.value_or(0) == 0;
  }
  [[nodiscard]] std::uint64_t limit_of(Index stratum) const;
  // The chance that an entry had of being sampled.
  [[nodiscard]] double rate_of(const Entry& entry) const;
  // Of the `rows` that it was drawn from: exact if it is complete, and else an estimate.
  [[nodiscard]] double distinct_among(Index rows) const;
  // Throws unless the parts fit together.
  void validate() const;
  // Stratum j becomes stratum sources[j] of this one, or a new one where that is negative.
  [[nodiscard]] SampleIndex rearranged(const std::vector<Index>& sources) const;
  // With every weight multiplied by `factor`, and without the rows that then weigh under `least`.
  [[nodiscard]] SampleIndex faded(double factor, double least) const;
};

// The rows of `data` within the limits of `like`, which fall until about `most` rows are left.
SampleIndex draw_sample(const Context& context, const Dataset& data, const SampleIndex& like,
                        std::optional<Index> most);

// The same, for rows whose keys were made elsewhere. It does not read their inputs.
SampleIndex sample_by_keys(const std::vector<std::uint64_t>& keys, const Dataset& data,
                           const SampleIndex& like, Index most);

// The rows of `b` count as following those of `a`.
SampleIndex add_samples(const SampleIndex& a, const SampleIndex& b, Index most);

// Throws if the sample shows that `data` was not among its rows. `left` is the weight that the
// model keeps in each class, if it has classes, and last in all.
SampleIndex subtract_from_sample(const Context& context, const SampleIndex& sample,
                                 const Dataset& data, const Vector& left);

}  // namespace randnet
