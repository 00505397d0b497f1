// The vector types of GCC and Clang, in which the files of this folder are written once for every
// instruction set. The file that includes them first defines RANDNET_VECTOR_BYTES.
#pragma once

#include <utility>

#include "kernels/table.hpp"

namespace randnet {
namespace {

constexpr int kVectorBytes = RANDNET_VECTOR_BYTES;

template <class T>
constexpr int kLanes = kVectorBytes / static_cast<int>(sizeof(T));

template <class T, int Count>
struct LanesOf {
  typedef T Type __attribute__((vector_size(Count * sizeof(T))));  // `using` drops the attribute
};

template <class T, int Count = kLanes<T>>
using Lanes =
    typename LanesOf<T, Count>::Type;  // NOLINT(readability-redundant-typename): for Clang 15

template <class To, class From>
To bits_as(From value) {
  return __builtin_bit_cast(To, value);
}

template <class V, class T>
V load(const T* source) {
  V value;
  __builtin_memcpy(&value, source, sizeof value);
  return value;
}

template <class V, class T>
void store(T* target, V value) {
  __builtin_memcpy(target, &value, sizeof value);
}

// The first `count` lanes, of which there may be none or more than enough. The others are zero.
template <class V, class T>
V load_first(const T* source, Index count) {
  if (count >= static_cast<Index>(sizeof(V) / sizeof(T))) return load<V>(source);
  T some[sizeof(V) / sizeof(T)] = {};
  for (Index i = 0; i < count; ++i) some[i] = source[i];
  return load<V>(some);
}

template <class V, class T>
void store_first(T* target, V value, Index count) {
  if (count >= static_cast<Index>(sizeof(V) / sizeof(T))) return store(target, value);
  T all[sizeof(V) / sizeof(T)];
  store(all, value);
  for (Index i = 0; i < count; ++i) target[i] = all[i];
}

// Calls visit(first, lanes) for each register of `count` numbers. For all but the last, `lanes` is
// a constant, which removes the tests from load_first and store_first.
template <class T, class Visit>
[[gnu::always_inline]] inline void for_lanes(Index count, const Visit& visit) {
  Index first = 0;
  for (; first + kLanes<T> <= count; first += kLanes<T>) visit(first, kLanes<T>);
  if (first < count) visit(first, count - first);
}

inline double total(Lanes<double> values) {
  double sum = 0;
  for (int lane = 0; lane < kLanes<double>; ++lane) sum += values[lane];
  return sum;
}

template <class V, class T>
V spread(T value) {
  return value - V{};
}

template <class V>
V smaller(V a, V b) {
  return a < b ? a : b;
}

template <class V>
V larger(V a, V b) {
  return a > b ? a : b;
}

// Takes a cache line over from other cores, ahead of a store to it.
inline void fetch_to_write(const void* address) {
#if defined(__x86_64__) && defined(__AVX2__)
  // The builtin would need a feature flag that Haswell lacks, though it ignores the instruction.
  asm("prefetchw %0" : : "m"(*static_cast<const char*>(address)));
#else
  __builtin_prefetch(address, 1);
#endif
}

constexpr Index round_up(Index count, Index multiple) {
  return (count + multiple - 1) / multiple * multiple;
}

}  // namespace
}  // namespace randnet
