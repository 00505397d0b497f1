// What the microbenchmarks share. They all run on one thread.
#pragma once

#include <benchmark/benchmark.h>

#include "features/precision.hpp"

namespace randnet::micro {

// Operations a second (a multiply-add is two) of a loop that only keeps registers busy, with the
// instructions that the kernels in use have for this precision. Infinite where it is not measured.
double measure_peak(Precision precision);

// Reports the rate of `operations` an iteration, and its share of the peak measured just now.
inline void report_rate(benchmark::State& state, double operations, Precision precision) {
  constexpr auto kRate = benchmark::Counter::kIsIterationInvariantRate;
  state.counters["op"] = {operations, kRate};
  // As a rate this gets the unit "/s", but it is a plain percentage.
  state.counters["%peak"] = {100 * operations / measure_peak(precision), kRate};
}

}  // namespace randnet::micro
