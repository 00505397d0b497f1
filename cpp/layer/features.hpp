// What the readout sees: a layer prepared for one precision or, without a layer, the inputs.
#pragma once

#include <memory>
#include <optional>

#include "data/rows.hpp"
#include "layer/integer_projection.hpp"
#include "layer/layer.hpp"
#include "layer/zero_skipping_projection.hpp"
#include "support/context.hpp"

namespace randnet {

enum class Precision { float64, float32, int16 };

// Rows that one thread takes at a time. The integer Gram matrix can sum no more in an int32.
inline constexpr Index kBlockRows = 512;
// Under Precision::int16, features are rounded to whole steps of 1 / 2047 of their range.
inline constexpr float kLargestLevel = 2047;

class Features {
 public:
  Features(std::shared_ptr<const Layer> layer, Precision precision);
  Features(Index width, Precision precision) : width_(width), precision_(precision) {}

  [[nodiscard]] const std::shared_ptr<const Layer>& layer() const { return layer_; }
  [[nodiscard]] Precision precision() const { return precision_; }
  [[nodiscard]] Index width() const { return width_; }
  [[nodiscard]] Index inputs() const { return layer_ ? layer_->inputs() : width_; }
  // The leading columns that lie within -1..1 for any input.
  [[nodiscard]] Index bounded_columns() const;
  // Whether compute<float> is the layer's own arithmetic. Given features are never narrowed.
  [[nodiscard]] bool is_single() const { return layer_ && precision_ != Precision::float64; }

  // One block, on the calling thread. With a layer, float needs is_single(); double always works,
  // and is then the float result widened.
  template <class T>
  void compute(const Rows& x, RowBlock<T> out) const;

  // Any number of rows, on all threads.
  template <class T>
  void transform(const Context& context, const Rows& x, RowBlock<T> out) const;

  // Under int16, rounds the bounded columns as the integer Gram matrix does, so that moments of the
  // same rows agree whichever way they are summed.
  template <class T>
  void round_to_levels(RowBlock<T> block) const {
    if (precision_ != Precision::int16) return;
    auto bounded = block.leftCols(bounded_columns()).array();
    bounded = (bounded.template cast<float>() * kLargestLevel).rint().template cast<T>() /
              T{kLargestLevel};
  }

 private:
  template <class T>
  void compute_layer(const Rows& x, RowBlock<T> out) const;
  // Scales and projects `x`, and copies the scaled inputs to `links` if that has columns.
  template <class T>
  void scale_and_project(const Rows& x, RowBlock<T> units, RowBlock<T> links) const;
  void project(RowMatrixOf<float>& inputs, RowBlock<float> out) const;
  void project(const RowMatrix& inputs, RowBlock<double> out) const;
  [[nodiscard]] RowMatrix project_sparse(const Rows& x) const;

  std::shared_ptr<const Layer> layer_;
  Index width_;
  Precision precision_;
  RowVector zero_row_;  // the projection of a row of zeros, which sparse entries add to
  RowMatrixOf<float> single_weights_;  // the weights or signs, unless `integers_` stands in
  std::optional<IntegerProjection> integers_;
  std::optional<ZeroSkippingProjection> skipping_;
};

// A block length that gives every thread work, up to kBlockRows.
Index rows_per_task(const Context& context, Index rows, Index width);

}  // namespace randnet
