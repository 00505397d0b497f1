#include "layer/integer_projection.hpp"

#include <algorithm>

namespace randnet {
namespace {

constexpr Index kFewestInputs = 48;
constexpr Index kMostInputs = 4096;

// The step that rounds a vector to whole numbers of length at most 46,300. Rounding adds at most
// sqrt(4096) / 2 to that, so by Cauchy-Schwarz any inner product of two stays below 2^31.
double step_for(double length, double peak) {
  return std::max({length / 46300, peak / kLargestPacked, 1e-30});
}

}  // namespace

bool IntegerProjection::suits(const Layer& layer) {
  if (layer.is_hadamard() || layer.inputs() < kFewestInputs || layer.inputs() > kMostInputs) {
    return false;
  }
  // Unscaled inputs with uneven weights may be in mixed units, where one would drown the others.
  const Vector lengths = layer.weights.rowwise().norm();
  return !layer.scale.isOnes(0) || lengths.maxCoeff() <= 8 * lengths.minCoeff();
}

IntegerProjection::IntegerProjection(const Layer& layer) {
  RowVector squares = RowVector::Zero(layer.units());
  RowVector peaks = squares;
  for (const auto row : layer.weights.rowwise()) {
    squares += row.cwiseAbs2();
    peaks = peaks.cwiseMax(row.cwiseAbs());
  }
  const RowVector steps = squares.cwiseSqrt().binaryExpr(peaks, &step_for);
  units_.pack_columns((layer.weights.array().rowwise() / steps.array()).rint().cast<float>());
  unit_steps_.setZero(units_.panels() * kLanes);
  unit_steps_.head(layer.units()) = steps.cast<float>();
}

void IntegerProjection::project(RowMatrixOf<float>& inputs, RowBlock<float> out) const {
  Eigen::ArrayXf row_steps(inputs.rows());
  for (Index i = 0; i < inputs.rows(); ++i) {
    auto row = inputs.row(i);
    const double length = row.cast<double>().norm();
    require(length < 1e37, "X is too large for precision='int16'; scale it or use 'float64'.");
    row_steps[i] = static_cast<float>(step_for(length, row.cwiseAbs().maxCoeff()));
    row = (row.array() * (1 / row_steps[i])).rint();
  }
  PackedVectors rows;
  rows.pack_rows(inputs);

  using Lanes = Eigen::Array<float, kLanes, 1>;
  IntegerTile tile;
  for (Index j = 0; j < units_.panels(); ++j) {
    const Lanes steps = unit_steps_.segment<kLanes>(j * kLanes);
    const Index units = std::min(kLanes, out.cols() - j * kLanes);
    for (Index i = 0; i < rows.panels(); ++i) {
      const Index count = std::min(kLanes, out.rows() - i * kLanes);
      integer_product(rows, i, units_, j, tile, count);
      for (Index k = 0; k < count; ++k) {
        const Eigen::Map<const Eigen::Array<std::int32_t, kLanes, 1>> sums(tile[k].data());
        const Lanes values = sums.cast<float>() * steps * row_steps[i * kLanes + k];
        float* target = &out(i * kLanes + k, j * kLanes);
        if (units == kLanes) {
          Lanes::Map(target) = values;
        } else {
          std::copy_n(values.data(), units, target);
        }
      }
    }
  }
}

}  // namespace randnet
