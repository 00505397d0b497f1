// For error messages that quote numbers.
#pragma once

#include <sstream>
#include <string>

namespace randnet {

template <class... Pieces>
std::string text(const Pieces&... pieces) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  (out << ... << pieces);
  return out.str();
}

}  // namespace randnet
