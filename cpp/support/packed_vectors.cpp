#include "support/packed_vectors.hpp"

#include <algorithm>
#include <cmath>

#include "support/blas.hpp"

namespace randnet {
namespace {

int largest_entry(Bits bits) { return bits == Bits::eight ? kLargestInQuad : kLargestInPair; }

Word* product_scratch() {
  thread_local Buffer<Word> scratch(kScratchWords);
  return scratch.data();
}

}  // namespace

bool beats_floats(Bits bits) {
  if (blas_traits.has_matrix_unit) return false;
  const IntegerKernels& kernels = integer_kernels();
  return bits == Bits::eight ? kernels.quads.float32 != nullptr : kernels.pairs_beat_floats;
}

double finest_step(Bits bits, double length, double peak) {
  return std::max({length / 46300, peak / largest_entry(bits), 1e-30});
}

float finest_step(Bits bits, const float* values, Index count) {
  const Extent extent = vector_kernels().measure(values, count);
  const double peak = extent.peak;
  const bool squares_fit = peak > 1e-15 && peak < 1e15;
  const double squares = squares_fit ? extent.squares : peak * peak * static_cast<double>(count);
  return static_cast<float>(finest_step(bits, std::sqrt(squares), peak));
}

PackedVectors::PackedVectors(Index vectors, Index length, Bits bits)
    : bits_(bits), panels_(ceil_div(vectors, kPanelVectors)) {
  const IntegerKernels& kernels = integer_kernels();
  const bool in_quads = bits == Bits::eight && kernels.quads.float32 != nullptr;
  kernels_ = in_quads ? &kernels.quads : &kernels.pairs;
  per_word_ = in_quads ? 4 : 2;
  // An odd number of cache lines, so that panels do not compete for the same sets of the cache.
  stride_ = (steps_for(length) + 1) * kPanelVectors;
  words_.resize(panels_ * stride_);
}

void PackedVectors::pack_rows(View<const float> values, const float* per_unit, Index first) {
  vector_kernels().pack_rows(
      values.strided(), per_unit,
      {&words_[offset(first, 0)], stride_, per_word_, static_cast<float>(largest_entry(bits_))});
}

void PackedVectors::pack_columns(View<float> values, const float* centre, const float* per_unit,
                                 float largest, float* sums, Index first_vector, Index first_entry,
                                 const float* row_scales) {
  vector_kernels().pack_columns(
      values.strided(), centre, per_unit, sums,
      {&words_[offset(first_vector, first_entry)], stride_, per_word_, largest, row_scales});
}

void PackedVectors::gather(const Context& context, const std::vector<Index>& sources) {
  const Index count = std::ssize(sources);
  const bool fits = steps_for(count) * kPanelVectors < stride_;
  PackedVectors longer(fits ? 0 : panels_ * kPanelVectors, count, bits_);
  PackedVectors& target = fits ? *this : longer;
  std::vector<Buffer<Word>> scratch(context.threads());
  context.parallel_for(panels_, [&](Index panel, int worker) {
    Buffer<Word>& gathered = scratch[worker];
    gathered.resize(steps_for(count) * kPanelVectors);
    vector_kernels().gather_entries(&words_[panel * stride_], per_word_, sources.data(), count,
                                    gathered.data());
    std::ranges::copy(gathered, &target.words_[panel * target.stride_]);
  });
  if (!fits) *this = std::move(longer);
}

template <class T>
void PackedVectors::multiply(View<T> out, From<T> left, From<T> right, Index first_entry,
                             Index entries, Output output) {
  const PackedVectors& packed = left.vectors;
  if (packed.kernels_ != right.vectors.kernels_ || entries > kLongestPacked) {
    throw std::logic_error("These packed vectors cannot be multiplied.");
  }
  const auto panels = [&](const From<T>& side, Index skipped) {
    const Index first = side.first + skipped;
    return Panels<T>{&side.vectors.words_[side.vectors.offset(first, first_entry)],
                     side.vectors.stride_, side.scales + first};
  };
  for (Index top = 0; top < out.rows; top += kMostProductRows) {
    const View<T> part = out.row_range(top, std::min(kMostProductRows, out.rows - top));
    for_type<T> (*packed.kernels_)({part.strided(), panels(left, top), panels(right, 0),
                                    packed.steps_for(entries), output != Output::set,
                                    output == Output::add_upper, product_scratch()});
  }
}

RoundedRows::RoundedRows(View<const float> values, Bits bits)
    : vectors(values.rows, values.cols, bits), steps(values.rows) {
  for (Index i = 0; i < values.rows; ++i) {
    steps[i] = finest_step(bits, values.data + i * values.row_step, values.cols);
  }
  require((steps < 1e32F).all(),
          "X is too large for an integer precision; scale it or use precision='float64'.");
  vectors.pack_rows(values, steps.inverse().eval().data());
}

template void PackedVectors::multiply(View<float>, From<float>, From<float>, Index, Index, Output);
template void PackedVectors::multiply(View<double>, From<double>, From<double>, Index, Index,
                                      Output);

}  // namespace randnet
