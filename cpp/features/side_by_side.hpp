// Several maps of the same rows as one map, which concatenates their features.
#pragma once

#include <memory>
#include <vector>

#include "features/feature_map.hpp"

namespace randnet {

class SideBySide final : public FeatureMap {
 public:
  using Members = std::vector<std::shared_ptr<const FeatureMap>>;

  explicit SideBySide(Members members, bool as_trained = false);

  [[nodiscard]] const Members& members() const { return members_; }
  [[nodiscard]] Index inputs() const override { return members_.front()->inputs(); }
  [[nodiscard]] Index width() const override { return width_; }
  void fill(const Rows& x, RowBlock<double> out) const override;
  void fill_single(const Rows& x, Arithmetic arithmetic, RowBlock<float> out) const override;

  [[nodiscard]] bool takes(Index columns) const override;
  [[nodiscard]] Partition partition() const override;
  [[nodiscard]] const FeatureMap& as_trained() const override;
  [[nodiscard]] bool has_local_units() const override;

  [[nodiscard]] Arithmetic arithmetic(Precision precision, Purpose purpose) const override;
  [[nodiscard]] Index rows_at_once(const Rows& x, Arithmetic arithmetic) const override;
  [[nodiscard]] double multiply_adds() const override;
  [[nodiscard]] bool suits_floats(const ColumnStatistics& inputs) const override;
  [[nodiscard]] bool is_diverse(const ColumnStatistics& inputs, Index dimension) const override;
  [[nodiscard]] double dynamic_range(const ColumnStatistics& inputs) const override;

 private:
  [[nodiscard]] std::vector<Block> make_blocks() const override;
  // Calls visit(map, its columns of `out`) for each member.
  template <class T, class Visit>
  void for_each_member(RowBlock<T> out, const Visit& visit) const;

  Members members_;
  bool as_trained_;
  Index width_ = 0;
  Lazy<std::unique_ptr<SideBySide>> twin_;
};

}  // namespace randnet
