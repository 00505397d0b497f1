// A value that is made on first use, once, and then shared by all threads.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>

namespace randnet {

template <class T>
class Lazy {
 public:
  // If `make` throws, the next call tries again. With std::call_once, GCC's library hangs then on
  // some systems (its bug 66146).
  template <class Make>
  const T& get(const Make& make) const {
    if (!is_made_) {
      const std::scoped_lock lock(mutex_);
      if (!value_) value_.emplace(make());
      is_made_ = true;
    }
    return *value_;
  }

 private:
  mutable std::atomic<bool> is_made_ = false;
  mutable std::mutex mutex_;
  mutable std::optional<T> value_;
};

}  // namespace randnet
