// What the readout sees: a feature map at one precision.
#pragma once

#include "features/feature_map.hpp"
#include "support/context.hpp"

namespace randnet {

class Features {
 public:
  Features(std::shared_ptr<const FeatureMap> map, Precision precision,
           Purpose purpose = Purpose::prediction)
      : map_(std::move(map)),
        precision_(precision),
        purpose_(purpose),
        arithmetic_(map_->arithmetic(precision, purpose)) {}

  // The features that moments are made of. Under int8 their projection may have 8 bits too, where
  // that of predictions keeps 16.
  [[nodiscard]] Features for_moments() const {
    return Features(map_, precision_, Purpose::moments).with_block_scales(block_scales_);
  }
  // Multiplies each of the map's blocks by its scale. An empty vector leaves them as they are.
  [[nodiscard]] Features with_block_scales(RowVector scales) const {
    Features scaled = *this;
    scaled.block_scales_ = std::move(scales);
    return scaled;
  }

  [[nodiscard]] const std::shared_ptr<const FeatureMap>& map() const { return map_; }
  [[nodiscard]] Precision precision() const { return precision_; }
  [[nodiscard]] Index width() const { return map_->width(); }
  void require_fit(const Rows& x) const {
    require(map_->takes(x.cols()), "X has the wrong number of features.");
  }
  // The fixed grid of a bounded block under an integer precision, by the block's position.
  [[nodiscard]] Grid grid(Index block) const;
  // Whether the map computes floats.
  [[nodiscard]] bool is_single() const { return arithmetic_ != Arithmetic::float64; }
  [[nodiscard]] Index rows_at_once(const Rows& x) const {
    return map_->rows_at_once(x, arithmetic_);
  }

  // One block of rows, on the calling thread. Float needs is_single(); double always works, and is
  // then the float result widened.
  template <class T>
  void compute(const Rows& x, RowBlock<T> out) const;

  // Any number of rows, on all threads. Features for moments are also rounded, as below.
  template <class T>
  void transform(const Context& context, const Rows& x, RowBlock<T> out) const;

  // Under an integer precision, rounds the bounded blocks as the integer Gram matrix does, so that
  // moments of the same rows agree whichever way they are summed.
  template <class T>
  void round_to_levels(RowBlock<T> rows) const;

  // The mean square of what that rounding and an integer projection add to a feature of these rows.
  [[nodiscard]] double rounding_noise(const Rows& x) const;

 private:
  [[nodiscard]] Grid unscaled_grid(const Block& block) const;

  std::shared_ptr<const FeatureMap> map_;
  Precision precision_;
  Purpose purpose_;
  Arithmetic arithmetic_;
  RowVector block_scales_;
};

// A block length that gives every thread work, up to kBlockRows.
Index rows_per_task(const Context& context, Index rows, Index width);

}  // namespace randnet
