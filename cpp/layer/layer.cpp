#include "layer/layer.hpp"

#include <algorithm>
#include <bit>

#include "layer/hadamard_projection.hpp"

namespace randnet {

void Layer::validate() const {
  require(inputs() > 0 && units() > 0 && scale.size() == inputs(),
          "The layer's offset, scale and bias have inconsistent sizes.");
  if (is_hadamard()) {
    const Index size = signs.cols();
    require(weights.size() == 0 && std::has_single_bit(static_cast<std::size_t>(size)) &&
                size >= std::max(inputs(), Index{4}) &&
                signs.rows() == kHadamardRounds * ceil_div(units(), size),
            "The layer's Hadamard signs do not match its size.");
  } else {
    require(weights.rows() == inputs() && weights.cols() == units(),
            "The layer's weights do not match its size.");
  }
  require(offset.allFinite() && scale.allFinite() && weights.allFinite() && signs.allFinite() &&
              bias.allFinite(),
          "The layer's weights, bias or scaling contain NaN or infinity.");
}

RowMatrix Layer::dense_weights() const {
  if (!is_hadamard()) return weights;
  constexpr Index kRows = 64;
  RowMatrix dense(inputs(), units());
  for (Index first = 0; first < inputs(); first += kRows) {
    RowMatrix unit_vectors = RowMatrix::Zero(std::min(kRows, inputs() - first), inputs());
    unit_vectors.diagonal(first).setOnes();
    project_hadamard<double>(signs, unit_vectors, dense.middleRows(first, unit_vectors.rows()));
  }
  return dense;
}

}  // namespace randnet
