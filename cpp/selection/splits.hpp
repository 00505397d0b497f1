// The ways to hold out rows of a sample. A row's place follows from its key alone, and copies of a
// row go out together.
#pragma once

#include "data/sample_index.hpp"
#include "selection/validator.hpp"

namespace randnet {

inline constexpr Index kFewestSampledRows = 30;

enum class Scheme { gcv, leave_one_out, folds, hold_out, given };

struct Validation {
  Scheme scheme = Scheme::gcv;
  std::vector<Split> splits;
  Vector emphasis;  // as in validator.hpp
};

class SampleSplitter {
 public:
  // `data` has the sample's rows. Both must outlive this.
  SampleSplitter(const SampleIndex& sample, const Dataset& data);

  [[nodiscard]] Index distinct_rows() const { return groups_.empty() ? 0 : groups_.back() + 1; }
  // Whether some rows were likelier to be sampled than others.
  [[nodiscard]] bool is_uneven() const { return emphasis_.size() > 0; }
  // Whether the inputs are a few categories, each seen often, so that new rows will repeat them.
  // Holding out all copies of a row would then measure the wrong thing.
  [[nodiscard]] bool rows_recur() const;
  // Whether one of `parts` would have too few of one outcome to place a threshold.
  [[nodiscard]] bool is_scarce(Index parts) const;
  // How many of the first distinct rows weigh at most `weight` together.
  [[nodiscard]] Index rows_within(double weight) const;

  [[nodiscard]] Validation leave_one_out() const { return {Scheme::leave_one_out, {}, emphasis_}; }
  [[nodiscard]] Validation folds(Index count) const;
  // The first `count` distinct rows.
  [[nodiscard]] Validation hold_out(Index count) const;
  // Up to one of `parts` of each stratum. A rare class may lie wholly in the sample, and must
  // train.
  [[nodiscard]] Validation stratified_hold_out(Index parts) const;

 private:
  const SampleIndex& sample_;
  const Dataset& data_;
  std::vector<Index> groups_;  // for each entry, the number of its key among the distinct ones
  Vector emphasis_;
};

}  // namespace randnet
