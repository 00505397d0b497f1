#include "layer/zero_skipping_projection.hpp"

#include <algorithm>
#include <array>

namespace randnet {
namespace {

using Lane = Eigen::Array<float, 8, 1>;
constexpr Index kLanesInStrip = 8;  // sums that stay in registers
constexpr Index kStripWidth = 8 * kLanesInStrip;

// A multiply-add here needs its own load, and costs up to three of a dense product's.
constexpr Index kInputsPerNonzero = 3;

struct Nonzero {
  Index input;
  float value;
};

auto is_centred_late(const Layer& layer) {
  return (layer.offset.array() * layer.scale.array()).abs() <= 4;
}

void sum_rows(const float* strip, const Nonzero* first, const Nonzero* last, float* out) {
  std::array<Lane, kLanesInStrip> sums;
  sums.fill(Lane::Zero());
  for (; first != last; ++first) {
    const float* row = strip + first->input * kStripWidth;
    const Lane value = Lane::Constant(first->value);
#pragma GCC unroll 8
    for (Index k = 0; k < kLanesInStrip; ++k) sums[k] += value * Lane::Map(row + 8 * k);
  }
#pragma GCC unroll 8
  for (Index k = 0; k < kLanesInStrip; ++k) Lane::Map(out + 8 * k) = sums[k];
}

}  // namespace

bool ZeroSkippingProjection::suits(const Layer& layer) {
  return !layer.is_hadamard() && layer.inputs() >= 48 && layer.units() >= kStripWidth &&
         kInputsPerNonzero * (!is_centred_late(layer)).count() < layer.inputs();
}

ZeroSkippingProjection::ZeroSkippingProjection(const Layer& layer)
    : origin_(is_centred_late(layer).select(0, layer.offset)) {
  const RowVector shift = (origin_ - layer.offset).cwiseProduct(layer.scale);
  shift_ = shift.cast<float>();
  for (Index first = 0; first < layer.units(); first += kStripWidth) {
    const auto weights =
        layer.weights.middleCols(first, std::min(kStripWidth, layer.units() - first));
    RowMatrixOf<float>& strip = strips_.emplace_back().setZero(layer.inputs() + 1, kStripWidth);
    RowVector projected = RowVector::Zero(weights.cols());
    for (Index i = 0; i < layer.inputs(); ++i) {
      strip.row(i).head(weights.cols()) = weights.row(i).cast<float>();
      projected += shift[i] * weights.row(i);
    }
    strip.row(layer.inputs()).head(weights.cols()) = projected.cast<float>();
  }
}

std::vector<Index> ZeroSkippingProjection::project(const RowMatrixOf<float>& inputs,
                                                   RowBlock<float> out) const {
  const Index size = inputs.cols();
  std::vector<Index> dense_rows;
  std::vector<Index> sparse_rows;
  std::vector<Nonzero> nonzeros;
  std::vector<std::size_t> starts{0};
  std::vector<Nonzero> found(size + 1);
  for (Index i = 0; i < inputs.rows(); ++i) {
    Index count = 0;
    for (Index j = 0; j < size; ++j) {  // without a branch, which could not be predicted
      found[count] = {j, inputs(i, j)};
      count += inputs(i, j) != 0 ? 1 : 0;
    }
    if (kInputsPerNonzero * count > size) {
      dense_rows.push_back(i);
      continue;
    }
    found[count++] = {size, 1};
    nonzeros.insert(nonzeros.end(), found.begin(), found.begin() + count);
    starts.push_back(nonzeros.size());
    sparse_rows.push_back(i);
  }

  std::array<float, kStripWidth> sums{};
  for (Index index = 0; index < std::ssize(strips_); ++index) {
    const Index first = index * kStripWidth;
    for (std::size_t k = 0; k < sparse_rows.size(); ++k) {
      sum_rows(strips_[index].data(), nonzeros.data() + starts[k], nonzeros.data() + starts[k + 1],
               sums.data());
      std::copy_n(sums.data(), std::min(kStripWidth, out.cols() - first),
                  &out(sparse_rows[k], first));
    }
  }
  return dense_rows;
}

}  // namespace randnet
