// The two products of floats that BLAS does badly: thin ones, and those that skip zeros.
#pragma once

#include "kernels/generic/lanes.hpp"

namespace randnet {
namespace {

// Some columns of a thin product, with b readable in whole registers.
template <class T>
struct ThinStrip {
  Index left, cols;
  const T* b;
  Index b_stride;
};

// Walks through a product's upcoming memory, one stride for each pass of the inner loop.
struct Fetcher {
  const char* next;
  Index stride;
};

// Every entry is summed in the order of b's rows, so its value does not depend on its tile.
template <class T, int Count, int Vectors, int Rows>
void thin_tile(const ThinProduct<T>& job, const ThinStrip<T>& strip, Index top, Fetcher& fetcher) {
  using V = Lanes<T, Count>;
  V sums[Rows][Vectors] = {};
  const T* a = job.a + top * job.row_step;
  const T* b = strip.b;
  const char* next = fetcher.next;
  for (Index k = 0; k < job.b.rows; ++k, a += job.depth_step, b += strip.b_stride) {
    __builtin_prefetch(next, 0, 2);
    next += fetcher.stride;
#pragma GCC unroll 8
    for (Index i = 0; i < Rows; ++i) {
#pragma GCC unroll 3
      for (Index v = 0; v < Vectors; ++v)
        sums[i][v] += a[i * job.row_step] * load<V>(b + v * Count);
    }
  }
  fetcher.next = next;
  const Index cols = Vectors == 1 ? strip.cols : Index{Count} * Vectors;
  const Index stride = job.out.stride;
  const bool add = job.add;
  T* out = job.out.data + top * stride + strip.left;
#pragma GCC unroll 8
  for (Index i = 0; i < Rows; ++i) {
#pragma GCC unroll 3
    for (Index v = 0; v < Vectors; ++v) {
      T* target = out + i * stride + v * Count;
      store_first(target, add ? load_first<V>(target, cols) + sums[i][v] : sums[i][v], cols);
    }
  }
}

template <int Vectors>
constexpr int kThinRows = kVectorBytes == 64 || Vectors == 1 ? 8 : 4;  // 32 registers, or 16

// Rows that do not fill a tile go to one of half the height.
template <class T, int Count, int Vectors, int Rows = kThinRows<Vectors>>
void thin_rows(const ThinProduct<T>& job, const ThinStrip<T>& strip, Index top, Fetcher& fetcher) {
  for (; top + Rows <= job.out.rows; top += Rows) {
    thin_tile<T, Count, Vectors, Rows>(job, strip, top, fetcher);
  }
  if constexpr (Rows > 1) thin_rows<T, Count, Vectors, Rows / 2>(job, strip, top, fetcher);
}

// The last columns, too few for a whole register. If need be they are copied and padded with zeros.
template <class T, int Count>
void thin_remainder(const ThinProduct<T>& job, Index left, Fetcher& fetcher) {
  const Index cols = job.out.cols - left;
  if (cols == Count) {
    return thin_rows<T, Count, 1>(job, {left, cols, job.b.data + left, job.b.stride}, 0, fetcher);
  }
  alignas(Lanes<T, Count>) T padded[kMostThinTerms * Count];
  for (Index k = 0; k < job.b.rows; ++k) {
    store(padded + k * Count, Lanes<T, Count>{});
    for (Index j = 0; j < cols; ++j)
      padded[k * Count + j] = job.b.data[k * job.b.stride + left + j];
  }
  thin_rows<T, Count, 1>(job, {left, cols, padded, Count}, 0, fetcher);
}

template <class T>
void thin_product(const ThinProduct<T>& job) {
  constexpr Index kCount = kLanes<T>;
  const Index wide_strips = job.out.cols / (3 * kCount);
  const Index narrow_strips = round_up(job.out.cols % (3 * kCount), kCount) / kCount;
  const auto tiles = [&](Index rows) {
    return job.out.rows / rows + __builtin_popcountll(job.out.rows % rows);
  };
  const Index passes =
      job.b.rows * (wide_strips * tiles(kThinRows<3>) + narrow_strips * tiles(kThinRows<1>));
  if (passes == 0) return;
  Fetcher fetcher{reinterpret_cast<const char*>(job.upcoming_size > 0 ? job.upcoming : job.a),
                  job.upcoming_size * static_cast<Index>(sizeof(T)) / passes};

  const auto strip = [&](Index left, Index cols) {
    return ThinStrip<T>{left, cols, job.b.data + left, job.b.stride};
  };
  Index left = 0;
  for (; left + 3 * kCount <= job.out.cols; left += 3 * kCount) {
    thin_rows<T, kCount, 3>(job, strip(left, 3 * kCount), 0, fetcher);
  }
  for (; left + kCount <= job.out.cols; left += kCount) {
    thin_rows<T, kCount, 1>(job, strip(left, kCount), 0, fetcher);
  }
  if (left == job.out.cols) return;
  // Some CPUs run registers of 512 bits as two halves.
  constexpr int kHalf = kVectorBytes == 64 ? kCount / 2 : kCount;
  job.out.cols - left <= kHalf ? thin_remainder<T, kHalf>(job, left, fetcher)
                               : thin_remainder<T, kCount>(job, left, fetcher);
}

inline void sum_rows(const float* strip, const Nonzero* nonzeros, Index count, float* out) {
  using V = Lanes<float>;
  constexpr Index kVectors = kVectorBytes == 64 ? 4 : 8;
  for (Index left = 0; left < kStripWidth; left += kVectors * kLanes<float>) {
    V sums[kVectors] = {};
    for (const Nonzero* entry = nonzeros; entry != nonzeros + count; ++entry) {
      const float* row = strip + entry->position * kStripWidth + left;
#pragma GCC unroll 8
      for (Index v = 0; v < kVectors; ++v)
        sums[v] += entry->value * load<V>(row + v * kLanes<float>);
    }
#pragma GCC unroll 8
    for (Index v = 0; v < kVectors; ++v) store(out + left + v * kLanes<float>, sums[v]);
  }
}

}  // namespace
}  // namespace randnet
