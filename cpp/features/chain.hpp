// Several maps as one, each on the features of the one before. A block of rows goes through all of
// them at once. Whoever draws a later map from targets keeps from it the rows whose first inputs
// are in its honest hold-out.
#pragma once

#include "features/composite.hpp"

namespace randnet {

class Chain final : public Composite {
 public:
  explicit Chain(Members given);

  [[nodiscard]] Index width() const override { return last().width(); }
  void fill(const Rows& x, RowBlock<double> out) const override;
  void fill_single(const Rows& x, Arithmetic arithmetic, RowBlock<float> out) const override;

  [[nodiscard]] bool takes(Index columns) const override { return first().takes(columns); }
  [[nodiscard]] bool has_local_units() const override { return last().has_local_units(); }

  // Its arithmetic is never of integers, since the next map's scaling magnifies their rounding.
  [[nodiscard]] Index rows_at_once(const Rows&, Arithmetic) const override { return kBlockRows; }
  [[nodiscard]] bool suits_floats(const ColumnStatistics& inputs) const override {
    return first().suits_floats(inputs);
  }
  // A narrow map leaves few directions to those after it.
  [[nodiscard]] bool is_diverse(const ColumnStatistics&, Index) const override { return false; }

 private:
  [[nodiscard]] const FeatureMap& first() const { return *members().front(); }
  [[nodiscard]] const FeatureMap& last() const { return *members().back(); }
  [[nodiscard]] std::unique_ptr<Composite> of(Members given) const override {
    return std::make_unique<Chain>(std::move(given));
  }
  [[nodiscard]] std::vector<Block> make_blocks() const override { return last().blocks(); }
  // Calls fill(map, its inputs, its features) for each member.
  template <class T, class Fill>
  void in_turn(const Rows& x, RowBlock<T> out, const Fill& fill) const;
};

}  // namespace randnet
