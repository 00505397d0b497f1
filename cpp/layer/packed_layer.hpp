// A layer with the forms in which the projections read it. Each is made when it is first needed,
// and then lives as long as the layer, so that a call on one row does not pay for it.
#pragma once

#include <utility>

#include "layer/integer_projection.hpp"
#include "layer/zero_skipping_projection.hpp"

namespace randnet {

class PackedLayer : public Layer {
 public:
  // Throws unless the layer is valid.
  explicit PackedLayer(Layer layer)
      : Layer(validated(std::move(layer))),
        single_bias_(bias.cast<float>()),
        skipping_(*this),
        suits_integers_(IntegerProjection::suits(*this)) {}

  template <class T>
  [[nodiscard]] const RowVectorOf<T>& bias_in() const {
    if constexpr (std::is_same_v<T, float>) {
      return single_bias_;
    } else {
      return bias;
    }
  }

  // The weights or the Hadamard signs, whichever the layer has.
  template <class T>
  [[nodiscard]] const RowMatrixOf<T>& matrix_in() const {
    const RowMatrix& matrix = is_hadamard() ? signs : weights;
    if constexpr (std::is_same_v<T, float>) {
      return single_matrix_.get([&] { return RowMatrixOf<float>(matrix.cast<float>()); });
    } else {
      return matrix;
    }
  }

  [[nodiscard]] bool suits_integers() const { return suits_integers_; }
  [[nodiscard]] const IntegerProjection& integers(Bits bits) const {
    return (bits == Bits::eight ? eight_bits_ : sixteen_bits_).get([&] {
      return IntegerProjection(*this, bits);
    });
  }

  [[nodiscard]] const ZeroSkippingProjection& skipping() const { return skipping_; }

  // The projection of a row of zeros, to which sparse entries add.
  [[nodiscard]] const RowVector& zero_row() const {
    return zero_row_.get([this] {
      RowVector sum = RowVector::Zero(units());
      for (Index j = 0; j < inputs(); ++j) sum -= offset[j] * scale[j] * weights.row(j);
      return sum;
    });
  }

 private:
  static Layer validated(Layer layer) {
    layer.validate();
    return layer;
  }

  RowVectorOf<float> single_bias_;
  ZeroSkippingProjection skipping_;
  bool suits_integers_;
  Lazy<RowMatrixOf<float>> single_matrix_;
  Lazy<IntegerProjection> eight_bits_, sixteen_bits_;
  Lazy<RowVector> zero_row_;
};

}  // namespace randnet
