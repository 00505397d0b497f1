// The named arrays and settings that make up a fitted feature map. Files hold them under the same
// names, so every accessor checks what it returns. They are for a map's constructor.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <variant>

#include "features/host_function.hpp"

namespace randnet {

class Parts {
 public:
  using Function = std::shared_ptr<const HostFunction>;  // which no file can hold
  using Value = std::variant<std::monostate, bool, Index, double, std::string, RowVector, RowMatrix,
                             Function>;
  using Values = std::map<std::string, Value>;
  static constexpr Index kAny = -1;  // as a length, any but zero

  Parts(std::string kind, Values values) : kind_(std::move(kind)), values_(std::move(values)) {}

  [[nodiscard]] const std::string& kind() const { return kind_; }
  [[nodiscard]] const Values& values() const { return values_; }

  // A file may have fields that this release does not know.
  void drop_unread() {
    std::erase_if(values_, [this](const auto& part) { return !read_.contains(part.first); });
  }

  // Arrays are finite, and stay where they are for as long as the parts live.
  [[nodiscard]] const RowVector& vector(const std::string& name, Index size = kAny) const;
  [[nodiscard]] const RowMatrix& matrix(const std::string& name, Index rows = kAny,
                                        Index cols = kAny) const;
  [[nodiscard]] bool has(const std::string& name) const { return values_.contains(name); }
  [[nodiscard]] bool has_function() const;
  [[nodiscard]] const HostFunction& function(const std::string& name) const;
  [[nodiscard]] bool flag(const std::string& name) const;
  [[nodiscard]] Index count(const std::string& name) const;  // positive
  // The position of a text among `options`.
  [[nodiscard]] Index choice(const std::string& name, std::span<const char* const> options) const;
  // An entry of the array `name` as a whole number, at least `low` and below `end`.
  static Index index_in(const std::string& name, double entry, Index low, Index end);

 private:
  template <class T>
  const T& get(const std::string& name, const char* expected) const;
  template <class Array>
  const Array& array(const std::string& name, Index rows, Index cols) const;

  std::string kind_;
  Values values_;
  mutable std::set<std::string> read_;
};

}  // namespace randnet
