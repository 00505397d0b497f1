// The passes over the caller's rows: widening, scaling, hashing and column statistics.
#pragma once

#include "kernels/generic/lanes.hpp"
#include "kernels/mixing.hpp"

namespace randnet {
namespace {

inline void widen(const void* floats, Index count, double* out) {
  const auto* bytes = static_cast<const char*>(floats);
  Index i = 0;
  for (; i + kLanes<double> <= count; i += kLanes<double>) {
    const auto narrow = load<Lanes<float, kLanes<double>>>(bytes + i * sizeof(float));
    store(out + i, __builtin_convertvector(narrow, Lanes<double>));
  }
  for (; i < count; ++i) out[i] = load<float>(bytes + i * sizeof(float));
}

template <class T>
bool scale_row(const double* values, const double* offset, const double* scale, Index count,
               T* out) {
  using V = Lanes<double>;
  V poison{};  // zero, or NaN after NaN or infinity
  for_lanes<double>(count, [&](Index i, Index lanes) __attribute__((always_inline)) {
    auto some = load_first<V>(values + i, lanes);
    poison += some * 0;
    if (offset != nullptr) some -= load_first<V>(offset + i, lanes);
    if (scale != nullptr) some *= load_first<V>(scale + i, lanes);
    store_first(out + i, __builtin_convertvector(some, Lanes<T, kLanes<double>>), lanes);
  });
  return total(poison) == 0;
}

inline std::uint64_t hash_row(const double* values, Index count, std::uint64_t seed) {
  // Narrower registers multiply 64 bits more slowly than plain code does.
  constexpr int kCount = kVectorBytes >= 32 ? kLanes<double> : 1;
  using Hashes = Lanes<std::uint64_t, kCount>;
  Hashes salts{}, sums{};
  for (int lane = 0; lane < kCount; ++lane) salts[lane] = (seed + lane) * kGoldenGamma;
  for (Index j = 0; j < count; j += kCount, salts += kCount * kGoldenGamma) {
    const auto some = load_first<Lanes<double, kCount>>(values + j, count - j);
    sums += hash_entries(bits_as<Hashes>(some), salts) & bits_as<Hashes>(some != 0);
  }
  std::uint64_t sum = 0;
  for (int lane = 0; lane < kCount; ++lane) sum += sums[lane];
  return sum;
}

inline void summarise(Strided<const double> block, const double* weights, double weight,
                      ColumnSummary out) {
  using V = Lanes<double>;
  for_lanes<double>(block.cols, [&](Index j, Index lanes) __attribute__((always_inline)) {
    const auto row = [&](Index i) {
      return load_first<V>(block.data + i * block.stride + j, lanes);
    };
    const V origin = row(0);
    V minimum = origin, maximum = origin, sum{}, squares{};
    for (Index i = 1; i < block.rows; ++i) {
      minimum = smaller(minimum, row(i));
      maximum = larger(maximum, row(i));
      sum += weights[i] * (row(i) - origin);
    }
    const V mean = sum / weight;
    for (Index i = 0; i < block.rows; ++i) {
      const V centred = (row(i) - origin) - mean;
      squares += weights[i] * (centred * centred);
    }
    store_first(out.mean + j, origin + mean, lanes);
    store_first(out.squares + j, squares, lanes);
    store_first(out.minimum + j, minimum, lanes);
    store_first(out.maximum + j, maximum, lanes);
  });
}

}  // namespace
}  // namespace randnet
