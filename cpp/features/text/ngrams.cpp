#include "features/text/ngrams.hpp"

#include <algorithm>
#include <string>

#include "support/random.hpp"

namespace randnet {
namespace {

constexpr std::size_t kLongestRun = 5;

bool is_ascii(char byte) { return static_cast<unsigned char>(byte) < 0x80; }
bool begins_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80; }
bool is_in_word(char byte) {
  return !is_ascii(byte) || ('a' <= byte && byte <= 'z') || ('0' <= byte && byte <= '9');
}

std::uint32_t term_of(std::uint64_t key, bool is_run) {
  return static_cast<std::uint32_t>(key % (kTermLimit / 2)) * 2 + (is_run ? 1 : 0);
}

// A space on either side marks the word's ends. Other scripts say more in fewer characters.
void add_runs(std::string_view word, std::vector<std::uint32_t>& terms) {
  std::string padded(word.size() + 2, ' ');
  std::ranges::copy(word, padded.begin() + 1);
  const std::size_t shortest = std::ranges::all_of(word, is_ascii) ? 3 : 2;
  std::vector<std::size_t> starts;
  for (std::size_t k = 0; k < padded.size(); ++k) {
    if (begins_character(padded[k])) starts.push_back(k);
  }
  starts.push_back(padded.size());
  for (std::size_t length = shortest; length <= kLongestRun; ++length) {
    for (std::size_t k = 0; k + length < starts.size(); ++k) {
      const auto run = std::string_view(padded).substr(starts[k], starts[k + length] - starts[k]);
      terms.push_back(term_of(hash_bytes(run), true));
    }
  }
}

}  // namespace

std::vector<TermCount> terms_of(std::string_view text) {
  std::vector<std::uint32_t> terms;
  std::uint64_t last_word = 0;
  for (auto rest = text.begin();
       (rest = std::find_if(rest, text.end(), is_in_word)) != text.end();) {
    const auto first = std::exchange(rest, std::find_if_not(rest, text.end(), is_in_word));
    const std::string_view word(first, rest);
    const std::uint64_t key = hash_bytes(word);
    terms.push_back(term_of(key, false));
    if (last_word != 0) terms.push_back(term_of(mix(3 * last_word + key), false));
    last_word = key;
    add_runs(word, terms);
  }
  std::ranges::sort(terms);
  std::vector<TermCount> counted;
  for (const std::uint32_t term : terms) {
    if (counted.empty() || counted.back().term != term) counted.push_back({term, 0});
    ++counted.back().count;
  }
  return counted;
}

}  // namespace randnet
