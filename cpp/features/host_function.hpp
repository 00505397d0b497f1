// A function of the program around the core, such as a user's own activation.
#pragma once

#include "support/types.hpp"

namespace randnet {

class HostFunction {
 public:
  HostFunction() = default;
  HostFunction(const HostFunction&) = delete;
  HostFunction& operator=(const HostFunction&) = delete;
  virtual ~HostFunction() = default;

  // `width` finite numbers for each row, or else it throws. Many threads call it at once.
  [[nodiscard]] virtual RowMatrix apply(RowMatrix rows, Index width) const = 0;
};

}  // namespace randnet
