// The ways to hold out rows of a sample. A row's place follows from its key alone, and copies of a
// row, exact or nearly so, go out together.
#pragma once

#include "data/sample_index.hpp"
#include "selection/validator.hpp"

namespace randnet {

inline constexpr Index kFewestSampledRows = 30;

enum class Scheme { fixed_rule, gcv, leave_one_out, folds, hold_out, given };

struct Validation {
  Scheme scheme = Scheme::gcv;
  std::vector<Split> splits;
  Vector emphasis;           // as in validator.hpp
  double observations = 0;   // for GCV
  bool goes_singly = false;  // as in validator.hpp
};

class SampleSplitter {
 public:
  // `data` has the sample's rows. Both must outlive this.
  SampleSplitter(const Context& context, const SampleIndex& sample, const Dataset& data,
                 Index reserves_one_in);

  // Among those that may be held out.
  [[nodiscard]] Index distinct_rows() const { return distinct_; }
  // It can hold out only exact copies together, and takes every row in its turn.
  [[nodiscard]] bool allows_leave_one_out() const { return allows_leave_one_out_; }
  // Whether classes have so few rows that holding one out takes its class away.
  [[nodiscard]] bool has_lone_classes() const;
  // Whether some rows were likelier to be sampled than others.
  [[nodiscard]] bool is_uneven() const { return emphasis_.size() > 0; }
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
  std::vector<Index> groups_;  // for each entry, by first appearance; -1 if it is never held out
  Index distinct_ = 0;
  bool allows_leave_one_out_;
  Vector emphasis_;
};

// Those whose targets the layer never saw.
std::vector<Index> reserved_rows(const Dataset& rows, Index reserves_one_in);

// The user's splits, testing only on reserved rows. They stay as they are if that leaves none.
std::vector<Split> on_reserved_rows(const Dataset& rows, Index reserves_one_in,
                                    const std::vector<Split>& splits);

}  // namespace randnet
