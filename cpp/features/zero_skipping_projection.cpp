#include "features/zero_skipping_projection.hpp"

#include <algorithm>
#include <array>

#include "kernels/dispatch.hpp"

namespace randnet {

ZeroSkippingProjection::ZeroSkippingProjection(const RowVector& offset, const RowVector& scale,
                                               const RowMatrix& weights)
    : weights_(weights) {
  const auto centred_late = ((offset.array() * scale.array()).abs() <= 4).eval();
  suits_ = weights.rows() >= 48 && weights.cols() >= kStripWidth &&
           weights.rows() < std::numeric_limits<std::int32_t>::max() &&
           3 * (!centred_late).count() < weights.rows();
  origin_ = centred_late.select(0, offset);
  exact_shift_ = (origin_ - offset).cwiseProduct(scale);
  shift_ = exact_shift_.cast<float>();
}

Buffer<float> ZeroSkippingProjection::cut_strips() const {
  const Index height = weights_.rows() + 1;
  Buffer<float> strips(ceil_div(weights_.cols(), kStripWidth) * kStripWidth * height);
  for (Index first = 0; first < weights_.cols(); first += kStripWidth) {
    const auto weights = weights_.middleCols(first, std::min(kStripWidth, weights_.cols() - first));
    auto strip = RowMatrixOf<float>::Map(&strips[first * height], height, kStripWidth);
    strip.rightCols(kStripWidth - weights.cols()).setZero();
    RowVector projected = RowVector::Zero(weights.cols());
    for (Index i = 0; i < weights_.rows(); ++i) {
      strip.row(i).head(weights.cols()) = weights.row(i).cast<float>();
      projected += exact_shift_[i] * weights.row(i);
    }
    strip.row(weights_.rows()).head(weights.cols()) = projected.cast<float>();
  }
  return strips;
}

std::vector<Index> ZeroSkippingProjection::project(const RowMatrixOf<float>& inputs, Index most,
                                                   RowBlock<float> out) const {
  const auto size = static_cast<std::int32_t>(inputs.cols());
  std::vector<Index> dense_rows;
  std::vector<Index> sparse_rows;
  Buffer<Nonzero> nonzeros;
  std::vector<Index> starts{0};
  for (Index i = 0; i < inputs.rows(); ++i) {
    const float* row = &inputs(i, 0);
    std::int32_t count = 0;
    for (std::int32_t j = 0; j < size; ++j) count += row[j] != 0 ? 1 : 0;
    (count > most ? dense_rows : sparse_rows).push_back(i);
    if (count > most) continue;
    nonzeros.resize(starts.back() + count + 1);
    Nonzero* next = &nonzeros[starts.back()];
    for (std::int32_t j = 0; j < size; ++j) {  // without a branch, which could not be predicted
      *next = {j, row[j]};
      next += row[j] != 0 ? 1 : 0;
    }
    *next = {size, 1};
    starts.push_back(std::ssize(nonzeros));
  }
  if (sparse_rows.empty()) return dense_rows;

  const Buffer<float>& strips = strips_.get([this] { return cut_strips(); });
  const auto sum_rows = vector_kernels().sum_rows;
  std::array<float, kStripWidth> last{};
  for (Index first = 0; first < out.cols(); first += kStripWidth) {
    const bool is_whole = first + kStripWidth <= out.cols();
    for (std::size_t k = 0; k < sparse_rows.size(); ++k) {
      float* target = &out(sparse_rows[k], first);
      sum_rows(&strips[first * (size + 1)], &nonzeros[starts[k]], starts[k + 1] - starts[k],
               is_whole ? target : last.data());
      if (!is_whole) std::copy_n(last.data(), out.cols() - first, target);
    }
  }
  return dense_rows;
}

}  // namespace randnet
