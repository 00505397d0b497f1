// Vectors rounded to whole levels and packed for the kernels, whose inner products are then exact.
#pragma once

#include "kernels/dispatch.hpp"
#include "support/buffer.hpp"
#include "support/products.hpp"

namespace randnet {

enum class Bits { eight, sixteen };

// Whether integer products of this size are faster here than BLAS's float32 ones.
bool beats_floats(Bits bits);

// The longest vectors that one product takes.
inline constexpr Index kLongestPacked = 2 * kMostSteps;

// The finest step to which a vector can be rounded. At 16 bits its length becomes at most 46,300.
// Rounding adds at most sqrt(4096) / 2, so by Cauchy-Schwarz any inner product stays below 2^31.
double finest_step(Bits bits, double length, double peak);
float finest_step(Bits bits, const float* values, Index count);

class PackedVectors {
 public:
  PackedVectors() = default;
  PackedVectors(Index vectors, Index length, Bits bits);

  // In both, the first vector is a multiple of 16 and the first entry of 8. Threads may fill
  // different parts at once.

  // Row i, times per_unit[i] and rounded, becomes vector `first + i`.
  void pack_rows(View<const float> values, const float* per_unit, Index first = 0);
  // See VectorKernels::pack_columns. The columns become the vectors from `first_vector` on.
  void pack_columns(View<float> values, const float* centre, const float* per_unit, float largest,
                    float* sums, Index first_vector, Index first_entry,
                    const float* row_scales = nullptr);

  // Entry k of each vector becomes its entry sources[k], or zero where that is negative. Their
  // number is a multiple of 8, and may exceed the length so far.
  void gather(const Context& context, const std::vector<Index>& sources);

  // The vectors from `first` on; scales[i] is the value of a level of vector i.
  template <class T>
  struct From {
    const PackedVectors& vectors;
    Index first;
    const T* scales;
  };

  enum class Output { set, add, add_upper };  // the last may spoil entries below the diagonal

  // out(i, j) takes the inner product of left vector i and right vector j, over some of their
  // entries. Those end at a multiple of 8, or where the packed ones do. `out` is row-major.
  template <class T>
  static void multiply(View<T> out, From<T> left, From<T> right, Index first_entry, Index entries,
                       Output output);

 private:
  [[nodiscard]] Index steps_for(Index entries) const {
    return 2 * ceil_div(entries, Index{2} * per_word_);
  }
  [[nodiscard]] Index offset(Index vector, Index entry) const {
    return vector / kPanelVectors * stride_ + entry / per_word_ * kPanelVectors;
  }

  Bits bits_ = Bits::sixteen;
  const ProductKernels* kernels_ = nullptr;
  int per_word_ = 2;
  Index panels_ = 0, stride_ = 0;
  Buffer<Word> words_;
};

// The rows of a matrix, each rounded to its own finest step.
struct RoundedRows {
  RoundedRows() = default;
  RoundedRows(View<const float> values, Bits bits);

  [[nodiscard]] PackedVectors::From<float> from(Index first) const {
    return {vectors, first, steps.data()};
  }

  PackedVectors vectors;
  Eigen::ArrayXf steps;
};

}  // namespace randnet
