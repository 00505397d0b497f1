// The ways to hold out rows of a sample. A row's place follows from its key alone, and copies of a
// row, exact or nearly so, are held out together.
#pragma once

#include "data/sample_index.hpp"
#include "splits/split.hpp"

namespace randnet {

inline constexpr Index kFewestSampledRows = 30;

class SampleSplitter {
 public:
  // `data` has the sample's rows. Both must outlive this.
  SampleSplitter(const Context& context, const SampleIndex& sample, const Dataset& data,
                 Partition partition);

  // The number of distinct rows that may be held out.
  [[nodiscard]] Index distinct_rows() const { return distinct_; }
  // Leave-one-out cannot keep near copies together, nor keep to an honest hold-out.
  [[nodiscard]] bool allows_leave_one_out() const { return allows_leave_one_out_; }
  // Whether classes have so few rows that holding one out takes its class away.
  [[nodiscard]] bool has_lone_classes() const;
  // Whether some rows were likelier to be sampled than others.
  [[nodiscard]] bool is_uneven() const { return importance_weights_.size() > 0; }
  // Whether 1 / `parts` of the sample would have too few rows or, with two classes, too few of
  // either to place a threshold.
  [[nodiscard]] bool is_scarce(Index parts) const;
  // How many of the first distinct rows weigh at most `weight` together.
  [[nodiscard]] Index rows_within(double weight) const;

  [[nodiscard]] SplitPlan leave_one_out() const {
    return {Scheme::leave_one_out, {}, importance_weights_};
  }
  [[nodiscard]] SplitPlan folds(Index count) const;
  // Holds out the first `count` distinct rows.
  [[nodiscard]] SplitPlan hold_out(Index count) const;
  // Holds out up to 1 / `parts` of each stratum. A rare class may lie wholly in the sample, and
  // most of it must stay in training.
  [[nodiscard]] SplitPlan stratified_hold_out(Index parts) const;

 private:
  const SampleIndex& sample_;
  const Dataset& data_;
  std::vector<Index> groups_;  // for each entry, by first appearance; -1 if it is never held out
  Index distinct_ = 0;
  bool allows_leave_one_out_;
  Vector importance_weights_;
};

}  // namespace randnet
