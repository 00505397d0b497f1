// Random numbers that are the same on every platform, which <random>'s distributions are not.
#pragma once

#include <cmath>
#include <cstdint>
#include <string_view>

#include "kernels/mixing.hpp"
#include "support/types.hpp"

namespace randnet {

constexpr std::uint64_t mix(std::uint64_t x) { return mix_each(x); }

// FNV-1a, mixed. Saved models hold its results.
constexpr std::uint64_t hash_bytes(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325ULL;
  for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3ULL;
  return mix(hash);
}

// One of many independent streams under a seed.
class Random {
 public:
  Random(std::uint64_t seed, Index stream)
      : state_(mix(mix(seed + kGoldenGamma) + static_cast<std::uint64_t>(stream))) {}

  std::uint64_t bits() { return mix(state_ += kGoldenGamma); }

  Index below(Index bound) {
    return static_cast<Index>(bits() % static_cast<std::uint64_t>(bound));
  }

  // On (-1, 1). With 24 bits, squares and their sums are exact with or without fused multiply-add.
  double uniform() { return (static_cast<double>(bits() >> 40U) + 0.5) * 0x1p-23 - 1; }

  // Marsaglia's polar method, rounded to float to hide the last bit of the platform's logarithm.
  double normal() {
    if (has_spare_) {
      has_spare_ = false;
      return spare_;
    }
    while (true) {
      const double u = uniform();
      const double v = uniform();
      const double radius = u * u + v * v;
      if (radius >= 1) continue;
      const double stretch = std::sqrt(-2 * std::log(radius) / radius);
      spare_ = static_cast<float>(v * stretch);
      has_spare_ = true;
      return static_cast<float>(u * stretch);
    }
  }

 private:
  std::uint64_t state_;
  double spare_ = 0;
  bool has_spare_ = false;
};

}  // namespace randnet
