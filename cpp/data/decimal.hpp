// Reads a decimal number as std::from_chars does, which libc++ lacks for doubles.
#pragma once

#include <optional>
#include <string_view>

namespace randnet {

// The double nearest to the whole of `text`, which is like "-12.5e3", in any locale. None if it is
// anything else, overflows, or underflows to zero.
std::optional<double> parse_decimal(std::string_view text);

}  // namespace randnet
