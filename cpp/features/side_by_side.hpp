// Several maps of the same rows as one map, which concatenates their features.
#pragma once

#include "features/composite.hpp"

namespace randnet {

class SideBySide final : public Composite {
 public:
  explicit SideBySide(Members given);

  [[nodiscard]] Index width() const override { return width_; }
  void fill(const Rows& x, RowBlock<double> out) const override;
  void fill_single(const Rows& x, Arithmetic arithmetic, RowBlock<float> out) const override;

  [[nodiscard]] bool takes(Index columns) const override;
  [[nodiscard]] bool has_local_units() const override;

  [[nodiscard]] Arithmetic arithmetic(Precision precision, Purpose purpose) const override;
  [[nodiscard]] Index rows_at_once(const Rows& x, Arithmetic arithmetic) const override;
  [[nodiscard]] bool suits_floats(const ColumnStatistics& inputs) const override;
  [[nodiscard]] bool is_diverse(const ColumnStatistics& inputs, Index dimension) const override;
  [[nodiscard]] double dynamic_range(const ColumnStatistics& inputs) const override;

 private:
  [[nodiscard]] std::unique_ptr<Composite> of(Members given) const override {
    return std::make_unique<SideBySide>(std::move(given));
  }
  [[nodiscard]] std::vector<Block> make_blocks() const override;
  // Calls visit(map, its columns of `out`) for each member.
  template <class T, class Visit>
  void for_each_member(RowBlock<T> out, const Visit& visit) const;

  Index width_ = 0;
};

}  // namespace randnet
