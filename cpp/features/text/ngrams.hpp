// A text as its terms: words, pairs of words, and runs of characters within words. Saved models
// hold these numbers, so the mapping must never change.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace randnet {

// A term is a hash below this. Those of words and their pairs are even, and those of runs odd.
inline constexpr std::uint32_t kTermLimit = 1U << 22U;

struct TermCount {
  std::uint32_t term, count;
};

// In ascending order. `text` is UTF-8, with its case already folded.
std::vector<TermCount> terms_of(std::string_view text);

}  // namespace randnet
