// What the microbenchmarks share. They all run on one thread.
#pragma once

#include <benchmark/benchmark.h>

#include "support/types.hpp"

namespace randnet::micro {

// Operations a second (a multiply-add is two) of a loop that only keeps registers busy: fused
// multiply-adds for the floats, and for int16 the instructions of the integer kernel.
enum class Peak { float64, float32, int16 };
double measure_peak(Peak peak);

// Reports the rate of `operations` an iteration, and its share of the peak measured just now.
inline void report_rate(benchmark::State& state, double operations, Peak peak) {
  constexpr auto kRate = benchmark::Counter::kIsIterationInvariantRate;
  state.counters["op"] = {operations, kRate};
  // As a rate this gets the unit "/s", but it is a plain percentage.
  state.counters["%peak"] = {100 * operations / measure_peak(peak), kRate};
}

}  // namespace randnet::micro
