// What the readout sees: a layer at one precision or, without a layer, the inputs.
#pragma once

#include <memory>

#include "data/rows.hpp"
#include "layer/packed_layer.hpp"
#include "layer/precision.hpp"
#include "support/context.hpp"

namespace randnet {

class Features {
 public:
  Features(std::shared_ptr<const PackedLayer> layer, Precision precision);
  Features(Index width, Precision precision) : width_(width), precision_(precision) {}

  // The features that moments are made of. Under int8 their projection may have 8 bits too, where
  // that of predictions keeps 16.
  [[nodiscard]] Features for_moments() const;

  [[nodiscard]] const std::shared_ptr<const PackedLayer>& layer() const { return layer_; }
  [[nodiscard]] Precision precision() const { return precision_; }
  [[nodiscard]] Index width() const { return width_; }
  [[nodiscard]] Index inputs() const { return layer_ ? layer_->inputs() : width_; }
  // The leading columns that lie within -1..1 for any input.
  [[nodiscard]] Index bounded_columns() const;
  // Their one grid under an integer precision. A row always rounds to it in the same way.
  [[nodiscard]] Grid bounded_grid() const;
  // Whether compute<float> is the layer's own arithmetic. Given features are never narrowed.
  [[nodiscard]] bool is_single() const { return layer_ && precision_ != Precision::float64; }

  // How many of these rows to compute at once: few, so that their features are still in cache for
  // the next step, unless the projection or the reading repays more.
  [[nodiscard]] Index rows_at_once(const Rows& x) const;

  // One block, on the calling thread. With a layer, float needs is_single(); double always works,
  // and is then the float result widened.
  template <class T>
  void compute(const Rows& x, RowBlock<T> out) const;

  // Any number of rows, on all threads.
  template <class T>
  void transform(const Context& context, const Rows& x, RowBlock<T> out) const;

  // Under an integer precision, rounds the bounded columns as the integer Gram matrix does, so that
  // moments of the same rows agree whichever way they are summed.
  template <class T>
  void round_to_levels(RowBlock<T> block) const;

  // The mean square of what that rounding and an integer projection add to a feature of these rows.
  [[nodiscard]] double rounding_noise(const Rows& x) const;

 private:
  enum class Projection { floats, sixteen_bits, eight_bits };

  template <class T>
  void compute_layer(const Rows& x, RowBlock<T> out) const;
  // Scales and projects `x`, and copies the scaled inputs to `links` if that has columns.
  template <class T>
  void scale_and_project(const Rows& x, RowBlock<T> units, RowBlock<T> links) const;
  template <class T>
  void project(const RowMatrixOf<T>& inputs, RowBlock<T> out) const;
  [[nodiscard]] RowMatrix project_sparse(const Rows& x) const;
  // Of a row whose projection skips the zeros.
  [[nodiscard]] Index most_nonzeros() const;

  std::shared_ptr<const PackedLayer> layer_;
  Index width_;
  Precision precision_;
  Projection projection_ = Projection::floats;
};

// A block length that gives every thread work, up to kBlockRows.
Index rows_per_task(const Context& context, Index rows, Index width);

}  // namespace randnet
