#include "data/decimal.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <string>

namespace randnet {

// From this release on, GCC's library rounds correctly, and long numbers four times as fast as
// strtod does.
#if defined(_GLIBCXX_RELEASE) && _GLIBCXX_RELEASE >= 12
std::optional<double> parse_decimal(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool is_whole_text = error == std::errc() && end == text.data() + text.size();
  return is_whole_text && std::isfinite(value) ? std::optional(value) : std::nullopt;
}
#else
namespace {

// All those that a double holds exactly.
constexpr std::array kPowersOfTen{1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                  1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                  1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
// A whole number stops growing here, far beyond both 2^53 and any exponent that matters.
constexpr std::int64_t kSaturated = 100'000'000'000'000'000;

bool take_any_of(std::string_view& text, std::string_view characters) {
  const bool found = !text.empty() && characters.find(text.front()) != std::string_view::npos;
  if (found) text.remove_prefix(1);
  return found;
}

std::string_view take_digits(std::string_view& text) {
  const auto is_digit = [](char c) { return '0' <= c && c <= '9'; };
  const auto digits = text.substr(0, std::ranges::find_if_not(text, is_digit) - text.begin());
  text.remove_prefix(digits.size());
  return digits;
}

std::int64_t append_digits(std::int64_t number, std::string_view digits) {
  for (const char digit : digits) number = std::min(10 * number + (digit - '0'), kSaturated);
  return number;
}

// Of the digits of `whole` and `fraction` as one integer, times 10^exponent.
std::optional<double> magnitude_of(std::string_view whole, std::string_view fraction,
                                   std::int64_t exponent) {
  const std::int64_t integer = append_digits(append_digits(0, whole), fraction);
  if (integer == 0) return 0;
  // Clinger's shortcut: both operands are exact, so the one operation rounds correctly.
  if (integer <= std::int64_t{1} << 53 && std::abs(exponent) < std::ssize(kPowersOfTen)) {
    const double exact = static_cast<double>(integer), power = kPowersOfTen[std::abs(exponent)];
    return exponent < 0 ? exact / power : exact * power;
  }
  // Without a decimal point, strtod does not depend on the locale.
  const auto spelled = std::string(whole).append(fraction) + 'e' + std::to_string(exponent);
  const double value = std::strtod(spelled.c_str(), nullptr);
  return value != 0 && std::isfinite(value) ? std::optional(value) : std::nullopt;
}

}  // namespace

std::optional<double> parse_decimal(std::string_view text) {
  const bool is_negative = take_any_of(text, "-");
  const std::string_view whole = take_digits(text);
  const std::string_view fraction = take_any_of(text, ".") ? take_digits(text) : "";
  if (whole.empty() && fraction.empty()) return std::nullopt;
  std::int64_t exponent = 0;
  if (take_any_of(text, "eE")) {
    const int sign = text.starts_with('-') ? -1 : 1;
    take_any_of(text, "+-");
    const std::string_view digits = take_digits(text);
    if (digits.empty()) return std::nullopt;
    exponent = sign * append_digits(0, digits);
  }
  if (!text.empty()) return std::nullopt;
  const auto magnitude = magnitude_of(whole, fraction, exponent - std::ssize(fraction));
  return magnitude && is_negative ? -*magnitude : magnitude;
}
#endif

}  // namespace randnet
