#include "data/cells.hpp"

#include <chrono>
#include <optional>

#include "data/decimal.hpp"
#include "support/random.hpp"

namespace randnet {
namespace {

std::optional<double> spelled_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  const std::optional<double> value = parse_decimal(text);
  // Longer codes would be rounded onto each other.
  const bool has_point = text.find('.') != std::string_view::npos;
  return value && std::abs(*value) < (has_point ? kFirstTextCell : 0x1p53) ? value : std::nullopt;
}

// Takes `pattern` off the front of `text` if it is there. A '0' in it stands for any digit.
bool take_pattern(std::string_view& text, std::string_view pattern) {
  const auto fits = [](char wanted, char found) {
    return wanted == '0' ? '0' <= found && found <= '9' : wanted == found;
  };
  if (!std::ranges::equal(pattern, text.substr(0, pattern.size()), fits)) return false;
  text.remove_prefix(pattern.size());
  return true;
}

std::optional<double> spelled_date(std::string_view text) {
  // Of what was last taken: the two digits that begin `back` characters before the rest.
  const auto pair = [&](int back) {
    const char* digits = text.data() - back;
    return 10 * (digits[0] - '0') + digits[1] - '0';
  };
  if (!take_pattern(text, "0000-00-00")) return std::nullopt;
  const auto date = std::chrono::year(100 * pair(10) + pair(8)) / pair(5) / pair(2);
  if (!date.ok()) return std::nullopt;
  std::int64_t seconds = 86'400LL * std::chrono::sys_days(date).time_since_epoch().count();
  std::int64_t microseconds = 0;
  if (take_pattern(text, "T00:00") || take_pattern(text, " 00:00")) {
    seconds += 3600 * pair(5) + 60 * pair(2);
    if (take_pattern(text, ":00")) seconds += pair(2);
    if (take_pattern(text, ".")) {
      for (std::int64_t place = 100'000; take_pattern(text, "0"); place /= 10) {
        microseconds += place * (*(text.data() - 1) - '0');
      }
    }
    const int east = take_pattern(text, "+00:00") ? 1 : (take_pattern(text, "-00:00") ? -1 : 0);
    if (east != 0) seconds -= east * (3600LL * pair(5) + 60LL * pair(2));
    take_pattern(text, "Z");
  }
  if (!text.empty()) return std::nullopt;
  return static_cast<double>(1'000'000 * seconds + microseconds) / 1e6;
}

}  // namespace

ParsedCell cell_of_text(std::string_view text) {
  if (text.empty() || text == "nan" || text == "NaN") return {std::nan(""), 0};
  std::string_view trimmed = text.substr(0, text.find_last_not_of(' ') + 1);
  trimmed.remove_prefix(std::min(trimmed.find_first_not_of(' '), trimmed.size()));
  if (const auto number = spelled_number(trimmed)) return {*number, kNumbers | kStrings};
  if (trimmed == "True" || trimmed == "true" || trimmed == "TRUE") return {1, kNumbers | kStrings};
  if (trimmed == "False" || trimmed == "false" || trimmed == "FALSE")
    return {0, kNumbers | kStrings};
  if (const auto date = spelled_date(trimmed)) return {*date, kDates | kStrings};
  const double fraction = static_cast<double>(hash_bytes(text) >> 12U) * 0x1p-52;
  return {kFirstTextCell * (1 + fraction), kTexts | kStrings};
}

}  // namespace randnet
