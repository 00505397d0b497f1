// The fast Walsh-Hadamard transform. Its first levels pair the lanes of one register, and the
// others pair whole registers, in the same order at any width.
#pragma once

#include "kernels/generic/lanes.hpp"

namespace randnet {
namespace {

template <class T, int Step, int... Lane>
Lanes<T> butterflies_within(Lanes<T> x, std::integer_sequence<int, Lane...> lanes) {
  if constexpr (Step == kLanes<T>) {
    return x;
  } else {
    const Lanes<T> partners{x[Lane ^ Step]...};
    const Lanes<T> signs{((Lane & Step) == 0 ? T{1} : T{-1})...};
    return butterflies_within<T, 2 * Step>(signs * x + partners, lanes);
  }
}

// The levels from `step` on, two at a time, which halves the loads and stores.
template <class T, int Count>
void butterflies_across(T* values, Index size, Index step) {
  using V = Lanes<T, Count>;
  for (; 4 * step <= size; step *= 4) {
    for (T* first = values; first != values + size; first += 4 * step) {
      for (T* at = first; at != first + step; at += Count) {
        const V a = load<V>(at), b = load<V>(at + step);
        const V c = load<V>(at + 2 * step), d = load<V>(at + 3 * step);
        store(at, (a + b) + (c + d));
        store(at + step, (a - b) + (c - d));
        store(at + 2 * step, (a + b) - (c + d));
        store(at + 3 * step, (a - b) - (c - d));
      }
    }
  }
  for (T* at = values; step < size && at != values + step; at += Count) {
    const V a = load<V>(at), b = load<V>(at + step);
    store(at, a + b);
    store(at + step, a - b);
  }
}

template <class T>
void hadamard(T* values, const T* signs, Index size) {
  if (size < kLanes<T>) {
    for (Index i = 0; i < size; ++i) values[i] *= signs[i];
    return butterflies_across<T, 1>(values, size, 1);
  }
  for (Index i = 0; i < size; i += kLanes<T>) {
    const Lanes<T> flipped = load<Lanes<T>>(values + i) * load<Lanes<T>>(signs + i);
    store(values + i,
          butterflies_within<T, 1>(flipped, std::make_integer_sequence<int, kLanes<T>>()));
  }
  butterflies_across<T, kLanes<T>>(values, size, kLanes<T>);
}

}  // namespace
}  // namespace randnet
