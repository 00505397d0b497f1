#include "features/integer_projection.hpp"

#include <algorithm>

namespace randnet {
namespace {

constexpr Index kFewestInputs = 48;

}  // namespace

bool IntegerProjection::suits(const RowVector& scale, const RowMatrix& weights) {
  if (weights.rows() < kFewestInputs || weights.rows() > kLongestPacked) {
    return false;
  }
  if (!scale.isOnes(0)) return true;
  // Unscaled inputs with uneven weights may be in mixed units, where one would drown the others.
  const Vector lengths = weights.rowwise().norm();
  return lengths.maxCoeff() <= 8 * lengths.minCoeff();
}

IntegerProjection::IntegerProjection(const RowMatrix& weights, Bits bits)
    : bits_(bits), units_(weights.cols(), weights.rows(), bits) {
  RowVector squares = RowVector::Zero(weights.cols());
  RowVector peaks = squares;
  for (const auto row : weights.rowwise()) {
    squares += row.cwiseAbs2();
    peaks = peaks.cwiseMax(row.cwiseAbs());
  }
  const RowVector steps = squares.cwiseSqrt().binaryExpr(
      peaks, [bits](double length, double peak) { return finest_step(bits, length, peak); });
  unit_steps_ = steps.cast<float>();

  constexpr Index kRows = 16;
  const RowVector per_unit = steps.cwiseInverse();
  const Eigen::ArrayXf zeros = Eigen::ArrayXf::Zero(weights.cols());
  const Eigen::ArrayXf ones = zeros + 1;
  Eigen::ArrayXf sums = zeros;
  RowMatrixOf<float> levels;
  for (Index first = 0; first < weights.rows(); first += kRows) {
    const auto part = weights.middleRows(first, std::min(kRows, weights.rows() - first));
    levels = (part * per_unit.asDiagonal()).cast<float>();
    units_.pack_columns(levels, zeros.data(), ones.data(), kLargestInPair, sums.data(), 0, first);
  }
}

void IntegerProjection::project(const RowMatrixOf<float>& inputs, RowBlock<float> out) const {
  const RoundedRows rows(inputs, bits_);
  PackedVectors::multiply<float>(out, rows.from(0), {units_, 0, unit_steps_.data()}, 0,
                                 inputs.cols(), PackedVectors::Output::set);
}

}  // namespace randnet
