// A value that is made on first use, once, and then shared by all threads.
#pragma once

#include <mutex>
#include <optional>

namespace randnet {

template <class T>
class Lazy {
 public:
  // If `make` throws, the next call tries again.
  template <class Make>
  const T& get(const Make& make) const {
    std::call_once(once_, [&] { value_.emplace(make()); });
    return *value_;
  }

 private:
  mutable std::once_flag once_;
  mutable std::optional<T> value_;
};

}  // namespace randnet
