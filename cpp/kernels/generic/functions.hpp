// The activations and exp, in float and in double.
#pragma once

#include "kernels/generic/lanes.hpp"
#include "kernels/normal_tail.hpp"

namespace randnet {
namespace {

template <class T>
struct Format;

template <>
struct Format<float> {
  using Bits = std::uint32_t;
  static constexpr int kMantissa = 23;
  static constexpr int kPadeDegree = 3;
  static constexpr int kSineTerms = 7;
  static constexpr int kAtanhTerms = 7;
  static constexpr float kLargestExponent = 87;
  static constexpr int kLeadingBits = 10;
};

template <>
struct Format<double> {
  using Bits = std::uint64_t;
  static constexpr int kMantissa = 52;
  static constexpr int kPadeDegree = 6;
  static constexpr int kSineTerms = 11;
  static constexpr int kAtanhTerms = 16;
  static constexpr double kLargestExponent = 708;
  static constexpr int kLeadingBits = 28;
};

template <class T>
using BitsOf = Lanes<typename Format<T>::Bits>;

// Adding this leaves the nearest whole number in the low bits of the mantissa.
template <class T>
constexpr T kRounder = static_cast<T>(3ULL << (Format<T>::kMantissa - 1));

template <class T>
Lanes<T> absolute(Lanes<T> x) {
  return bits_as<Lanes<T>>(bits_as<BitsOf<T>>(x) & ~bits_as<BitsOf<T>>(-Lanes<T>{}));
}

// The bits of a constant down to 2^-bits: few enough that small multiples of them are exact.
consteval double leading(double value, int bits) {
  const auto unit = static_cast<double>(1LL << bits);
  return static_cast<double>(static_cast<long long>(value * unit)) / unit;
}

consteval double factorial(int n) { return n <= 1 ? 1 : n * factorial(n - 1); }

// Twice the terms k, k + 2, ... of the numerator of exp's Pade approximant, divided by r^k.
template <class T, int K>
Lanes<T> pade_terms(Lanes<T> square) {
  constexpr int kN = Format<T>::kPadeDegree;
  constexpr auto kTerm = static_cast<T>(2 * factorial(2 * kN - K) * factorial(kN) /
                                        (factorial(2 * kN) * factorial(K) * factorial(kN - K)));
  if constexpr (K + 2 > kN) {
    return spread<Lanes<T>>(kTerm);
  } else {
    return pade_terms<T, K + 2>(square) * square + kTerm;
  }
}

// exp(x) = power (even + odd) / (even - odd). An activation's own division absorbs this one.
template <class T>
struct Exponential {
  Lanes<T> power, even, odd;
};

template <class T>
[[gnu::always_inline]] inline Exponential<T> exponential(Lanes<T> x) {
  constexpr double kLog2 = 0.6931471805599453;
  constexpr double kHigh = leading(kLog2, Format<T>::kLeadingBits + 4);
  constexpr auto kLow = static_cast<T>(kLog2 - kHigh + 2.3190468138462996e-17);
  const Lanes<T> shifted = x * static_cast<T>(1 / kLog2) + kRounder<T>;
  const Lanes<T> whole = shifted - kRounder<T>;
  const Lanes<T> rest = x - whole * static_cast<T>(kHigh) - whole * kLow;
  const BitsOf<T> power = (bits_as<BitsOf<T>>(shifted) << Format<T>::kMantissa) +
                          bits_as<BitsOf<T>>(spread<Lanes<T>>(T{1}));
  return {bits_as<Lanes<T>>(power), pade_terms<T, 0>(rest * rest),
          pade_terms<T, 1>(rest * rest) * rest};
}

template <class T>
Lanes<T> clamp_exponent(Lanes<T> x) {
  const auto limit = spread<Lanes<T>>(Format<T>::kLargestExponent);
  return smaller(larger(x, -limit), limit);
}

template <class T>
[[gnu::always_inline]] inline Lanes<T> exp_of(Lanes<T> x) {
  const auto [power, even, odd] = exponential<T>(clamp_exponent<T>(x));
  return power * ((even + odd) / (even - odd));
}

template <class T>
[[gnu::always_inline]] inline Lanes<T> sigmoid_of(Lanes<T> x) {
  const auto [power, even, odd] = exponential<T>(clamp_exponent<T>(-x));
  return (even - odd) / (power * (even + odd) + (even - odd));
}

// (exp(2 x) - 1) / (exp(2 x) + 1), arranged so that nothing cancels near 0 and 1 is never passed.
template <class T>
[[gnu::always_inline]] inline Lanes<T> tanh_of(Lanes<T> x) {
  const Lanes<T> size = absolute<T>(x);
  const auto [power, even, odd] = exponential<T>(smaller(size + size, spread<Lanes<T>>(T{40})));
  const Lanes<T> above = (power - T{1}) * (even + odd) + (odd + odd);
  const Lanes<T> ratio = above / (above + T{2} * (even - odd));
  const BitsOf<T> sign = bits_as<BitsOf<T>>(x) ^ bits_as<BitsOf<T>>(size);
  return bits_as<Lanes<T>>(bits_as<BitsOf<T>>(ratio) | sign);
}

template <class T, int K>
Lanes<T> sine_terms(Lanes<T> square) {
  constexpr auto kTerm = static_cast<T>((K % 2 == 0 ? 1 : -1) / factorial(2 * K + 1));
  if constexpr (K + 1 == Format<T>::kSineTerms) {
    return spread<Lanes<T>>(kTerm);
  } else {
    return sine_terms<T, K + 1>(square) * square + kTerm;
  }
}

// Beyond this, multiples of pi cannot be taken off exactly.
template <class T>
constexpr T kLargestAngle = sizeof(T) == 4 ? 4096 : 0x1p22;

// Larger angles are left as they are, for the C library.
template <class T>
[[gnu::always_inline]] inline Lanes<T> sin_of(Lanes<T> x) {
  constexpr double kPi = 3.141592653589793;
  constexpr double kHigh = leading(kPi, Format<T>::kLeadingBits);
  constexpr double kMiddle = leading(kPi - kHigh, 2 * Format<T>::kLeadingBits + 2);
  constexpr auto kLow = static_cast<T>(kPi - kHigh - kMiddle + 1.2246467991473532e-16);
  const Lanes<T> shifted = x * static_cast<T>(1 / kPi) + kRounder<T>;
  const Lanes<T> turns = shifted - kRounder<T>;
  const Lanes<T> rest =
      x - turns * static_cast<T>(kHigh) - turns * static_cast<T>(kMiddle) - turns * kLow;
  const auto one = spread<Lanes<T>>(T{1});
  const Lanes<T> sine = rest + rest * (rest * rest) * sine_terms<T, 1>(rest * rest);
  const BitsOf<T> sign = bits_as<BitsOf<T>>(shifted) << (8 * sizeof(T) - 1);
  const auto result =
      bits_as<Lanes<T>>(bits_as<BitsOf<T>>(smaller(larger(sine, -one), one)) ^ sign);
  return absolute<T>(x) > kLargestAngle<T> ? x : result;
}

template <class T>
Lanes<T> relu_of(Lanes<T> x) {
  return larger(x, Lanes<T>{});
}

template <class T>
Lanes<T> hardlim_of(Lanes<T> x) {
  return x < T{0} ? Lanes<T>{} : spread<Lanes<T>>(T{1});
}

template <class T>
Lanes<T> tribas_of(Lanes<T> x) {
  return relu_of<T>(T{1} - absolute<T>(x));
}

// Tails are cut off far below the last digit of 1. Products of smaller values would be subnormal,
// and so many times slower.
template <class T>
constexpr T kFaintestExponent = sizeof(T) == 4 ? -25 : -100;

template <class T>
[[gnu::always_inline]] inline Lanes<T> radbas_of(Lanes<T> x) {
  const auto least = spread<Lanes<T>>(kFaintestExponent<T>);
  return -x * x < least ? Lanes<T>{} : exp_of<T>(larger(-x * x, least));
}

template <class T, int K>
Lanes<T> atanh_terms(Lanes<T> square) {
  constexpr T kTerm = T{2} / (2 * K + 1);
  if constexpr (K + 1 == Format<T>::kAtanhTerms) {
    return spread<Lanes<T>>(kTerm);
  } else {
    return atanh_terms<T, K + 1>(square) * square + kTerm;
  }
}

// max(x, 0) + log(1 + u) for u = exp(-|x|). The logarithm is 2 atanh(u / (2 + u)).
template <class T>
[[gnu::always_inline]] inline Lanes<T> softplus_of(Lanes<T> x) {
  const auto least = spread<Lanes<T>>(kFaintestExponent<T>);
  const auto [power, even, odd] = exponential<T>(larger(-absolute<T>(x), least));
  const Lanes<T> above = power * (even + odd);
  const Lanes<T> ratio = above / (above + T{2} * (even - odd));
  return x < least ? Lanes<T>{} : relu_of<T>(x) + ratio * atanh_terms<T, 0>(ratio * ratio);
}

template <class T, std::size_t K>
Lanes<T> tail_terms(Lanes<T> u) {
  constexpr T kTerm = NormalTail<T>::kTerms[K];
  if constexpr (K + 1 == sizeof(NormalTail<T>::kTerms) / sizeof(T)) {
    return spread<Lanes<T>>(kTerm);
  } else {
    return tail_terms<T, K + 1>(u) * u + kTerm;
  }
}

// x times the normal distribution function, not the approximation of that by tanh.
template <class T>
[[gnu::always_inline]] inline Lanes<T> gelu_of(Lanes<T> x) {
  const Lanes<T> size = smaller(absolute<T>(x), spread<Lanes<T>>(NormalTail<T>::kEnd));
  const Lanes<T> ratio = tail_terms<T, 0>(size / (size + static_cast<T>(kTailKnee)));
  return relu_of<T>(x) - size * ratio * exp_of<T>(size * size * T{-0.5});
}

// Returns the largest size among the sums. As a bit pattern it ranks NaN above infinity.
template <class T, Lanes<T> (*Function)(Lanes<T>)>
T apply_to_sums(Strided<T> block, const T* bias) {
  using V = Lanes<T>;
  BitsOf<T> peaks{};
  for (Index i = 0; i < block.rows; ++i) {
    T* row = block.data + i * block.stride;
    for_lanes<T>(block.cols, [&](Index j, Index lanes) __attribute__((always_inline)) {
      const V sums = load_first<V>(row + j, lanes) + load_first<V>(bias + j, lanes);
      peaks = larger(peaks, bits_as<BitsOf<T>>(absolute<T>(sums)));
      store_first(row + j, Function(sums), lanes);
    });
  }
  typename Format<T>::Bits peak = 0;
  for (int lane = 0; lane < kLanes<T>; ++lane) peak = larger(peak, peaks[lane]);
  return bits_as<T>(peak);
}

template <class T>
T apply_sine(Strided<T> block, const T* bias) {
  const T peak = apply_to_sums<T, sin_of<T>>(block, bias);
  for (Index i = 0; peak > kLargestAngle<T> && i < block.rows; ++i) {
    T* row = block.data + i * block.stride;
    for (Index j = 0; j < block.cols; ++j) {
      if (row[j] > 1 || row[j] < -1) row[j] = static_cast<T>(__builtin_sin(row[j]));
    }
  }
  return peak;
}

template <class T>
bool activate(Activation activation, Strided<T> block, const T* bias) {
  T peak = 0;
  switch (activation) {
    case Activation::tanh: peak = apply_to_sums<T, tanh_of<T>>(block, bias); break;
    case Activation::sigmoid: peak = apply_to_sums<T, sigmoid_of<T>>(block, bias); break;
    case Activation::relu: peak = apply_to_sums<T, relu_of<T>>(block, bias); break;
    case Activation::sin: peak = apply_sine(block, bias); break;
    case Activation::hardlim: peak = apply_to_sums<T, hardlim_of<T>>(block, bias); break;
    case Activation::radbas: peak = apply_to_sums<T, radbas_of<T>>(block, bias); break;
    case Activation::tribas: peak = apply_to_sums<T, tribas_of<T>>(block, bias); break;
    case Activation::softplus: peak = apply_to_sums<T, softplus_of<T>>(block, bias); break;
    case Activation::gelu: peak = apply_to_sums<T, gelu_of<T>>(block, bias); break;
  }
  return __builtin_isfinite(peak) != 0;
}

template <class T>
void exponentiate(T* values, Index count) {
  for (Index i = 0; i < count; i += kLanes<T>) {
    store_first(values + i, exp_of<T>(load_first<Lanes<T>>(values + i, count - i)), count - i);
  }
}

}  // namespace
}  // namespace randnet
