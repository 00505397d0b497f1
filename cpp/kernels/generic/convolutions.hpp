// Convolutions that are pooled while they are in registers. The lanes are different filters, so an
// input is one broadcast, and no sum goes across lanes.
#pragma once

#include "kernels/generic/lanes.hpp"

namespace randnet {
namespace {

struct RunCounter {
  using Counts = Lanes<std::int32_t>;
  Counts above, earliness, longest, count, run, before;

  // `is_above` is -1 or 0.
  [[gnu::always_inline]] void step(Counts is_above) {
    above -= is_above;
    earliness += above;
    run = (run - is_above) & is_above;
    longest = larger(longest, run);
    count -= is_above & ~before;
    before = is_above;
  }
};

inline void count_runs(const RunCounting& job) {
  using V = Lanes<float>;
  for (Index left = 0; left < kSeriesKernels; left += kLanes<float>) {
    V weights[kSeriesTaps], thresholds[kSeriesThresholds];
#pragma GCC unroll 9
    for (Index k = 0; k < kSeriesTaps; ++k)
      weights[k] = load<V>(job.weights + k * kSeriesKernels + left);
#pragma GCC unroll 2
    for (Index k = 0; k < kSeriesThresholds; ++k)
      thresholds[k] = load<V>(job.thresholds + k * kSeriesKernels + left);
    RunCounter counters[kSeriesThresholds] = {};
    const Index dilation = job.dilation;
    for (const float *at = job.signal, *end = at + job.positions; at != end; ++at) {
      V response = weights[0] * at[0];
#pragma GCC unroll 8
      for (Index k = 1; k < kSeriesTaps; ++k) response += weights[k] * at[k * dilation];
#pragma GCC unroll 2
      for (Index k = 0; k < kSeriesThresholds; ++k) counters[k].step(response > thresholds[k]);
    }
#pragma GCC unroll 2
    for (Index k = 0; k < kSeriesThresholds; ++k) {
      store(job.runs[k].above + left, counters[k].above);
      store(job.runs[k].earliness + left, counters[k].earliness);
      store(job.runs[k].longest + left, counters[k].longest);
      store(job.runs[k].count + left, counters[k].count);
    }
  }
}

constexpr int kPatchVectors = 2;
constexpr int kPatchRows = kVectorBytes == 64 ? 8 : 4;

template <class T>
struct BothSides {
  Lanes<T> above[kPatchVectors], below[kPatchVectors];
};

// Patches that do not fill a tile go to one of half the height.
template <class T, int Rows = kPatchRows>
[[gnu::always_inline]] inline void add_patches(const PatchPooling<T>& job, Index left, Index first,
                                               BothSides<T>& pooled) {
  using V = Lanes<T>;
  for (; first + Rows <= job.count; first += Rows) {
    const PatchView<T>* patches = job.patches + first;
    V sums[Rows][kPatchVectors] = {};
    const T* filters = job.filters.data + left;
    for (Index k = 0; k < job.filters.rows; ++k, filters += job.filters.stride) {
      const Index tap = job.taps[k];
#pragma GCC unroll 8
      for (Index i = 0; i < Rows; ++i) {
#pragma GCC unroll 2
        for (Index v = 0; v < kPatchVectors; ++v)
          sums[i][v] += patches[i].start[tap] * load<V>(filters + v * kLanes<T>);
      }
    }
#pragma GCC unroll 8
    for (Index i = 0; i < Rows; ++i) {
#pragma GCC unroll 2
      for (Index v = 0; v < kPatchVectors; ++v) {
        const V response = patches[i].gain * sums[i][v];
        pooled.above[v] += larger(response - job.threshold, V{});
        pooled.below[v] += larger(-job.threshold - response, V{});
      }
    }
  }
  if constexpr (Rows > 1) add_patches<T, Rows / 2>(job, left, first, pooled);
}

template <class T>
void pool_patches(const PatchPooling<T>& job) {
  for (Index left = 0; left < job.filters.cols; left += kPatchVectors * kLanes<T>) {
    BothSides<T> pooled{};
    add_patches<T>(job, left, 0, pooled);
#pragma GCC unroll 2
    for (Index v = 0; v < kPatchVectors; ++v) {
      store(job.above + left + v * kLanes<T>, pooled.above[v]);
      store(job.below + left + v * kLanes<T>, pooled.below[v]);
    }
  }
}

}  // namespace
}  // namespace randnet
