// What the readout sees: a feature map at one precision.
#pragma once

#include "features/feature_map.hpp"
#include "support/context.hpp"

namespace randnet {

class Features {
 public:
  Features(std::shared_ptr<const FeatureMap> map, Precision precision,
           Steps steps = Steps::by_block, Purpose purpose = Purpose::prediction)
      : map_(std::move(map)),
        precision_(precision),
        steps_(is_integer(precision) ? steps : Steps::by_block),
        purpose_(purpose),
        arithmetic_(map_->arithmetic(precision, purpose)) {}

  // The features that moments are made of. Under int8 their projection may have 8 bits too, where
  // that of predictions keeps 16.
  [[nodiscard]] Features for_moments() const {
    return Features(map_, precision_, steps_, Purpose::moments).with_block_scales(block_scales_);
  }
  // Multiplies each of the map's blocks by its scale. An empty vector leaves them as they are.
  [[nodiscard]] Features with_block_scales(RowVector scales) const {
    Features scaled = *this;
    scaled.block_scales_ = std::move(scales);
    return scaled;
  }

  [[nodiscard]] const std::shared_ptr<const FeatureMap>& map() const { return map_; }
  [[nodiscard]] Precision precision() const { return precision_; }
  [[nodiscard]] Steps steps() const { return steps_; }
  [[nodiscard]] Arithmetic arithmetic() const { return arithmetic_; }
  [[nodiscard]] Index width() const { return map_->width(); }
  [[nodiscard]] double scale_of(Index block) const {
    return block_scales_.size() > 0 ? block_scales_[block] : 1;
  }
  void require_fit(const Rows& x) const {
    require(map_->takes(x.cols()), "X has the wrong number of features.");
  }
  // Whether the map computes floats.
  [[nodiscard]] bool is_single() const { return arithmetic_ != Arithmetic::float64; }
  [[nodiscard]] Index rows_at_once(const Rows& x) const {
    return map_->rows_at_once(x, arithmetic_);
  }

  // One block of rows, on the calling thread. Float needs is_single(); double always works, and is
  // then the float result widened.
  template <class T>
  void compute(const Rows& x, RowBlock<T> out) const;
  // The same before the blocks' scales, which is where they are rounded. Given features may also be
  // narrowed to float.
  template <class T>
  void compute_unscaled(const Rows& x, RowBlock<T> out) const;
  template <class T>
  void scale_blocks(RowBlock<T> rows) const;

  // Any number of rows, on all threads.
  template <class T>
  void transform(const Context& context, const Rows& x, RowBlock<T> out) const;

 private:
  std::shared_ptr<const FeatureMap> map_;
  Precision precision_;
  Steps steps_;
  Purpose purpose_;
  Arithmetic arithmetic_;
  RowVector block_scales_;
};

// A block length that gives every thread work, up to kBlockRows.
Index rows_per_task(const Context& context, Index rows, Index width);

}  // namespace randnet
