#include "features/parts.hpp"

#include <algorithm>
#include <cmath>

namespace randnet {
namespace {

void require_of_part(bool condition, const std::string& name, const std::string& problem) {
  if (!condition) throw std::invalid_argument("'" + name + "' " + problem + ".");
}

}  // namespace

template <class T>
const T& Parts::get(const std::string& name, const char* expected) const {
  const auto found = values_.find(name);
  require_of_part(found != values_.end(), name, "is missing");
  require_of_part(std::holds_alternative<T>(found->second), name,
                  std::string("should be ") + expected);
  read_.insert(name);
  return std::get<T>(found->second);
}

template <class Array>
const Array& Parts::array(const std::string& name, Index rows, Index cols) const {
  // A file refers to an array by a text, which stays one if it finds none.
  const bool is_text =
      values_.contains(name) && std::holds_alternative<std::string>(values_.at(name));
  require_of_part(!is_text, name, "names an array that is missing");
  const auto& found =
      get<Array>(name, Array::IsVectorAtCompileTime ? "a float64 vector" : "a float64 matrix");
  const auto fits = [](Index wanted, Index length) { return wanted == kAny || wanted == length; };
  require_of_part(found.size() > 0 && fits(rows, found.rows()) && fits(cols, found.cols()), name,
                  "has a shape that does not match the layer's other parts");
  require_of_part(found.allFinite(), name, "holds NaN or infinity");
  return found;
}

const RowVector& Parts::vector(const std::string& name, Index size) const {
  return array<RowVector>(name, 1, size);
}

const RowMatrix& Parts::matrix(const std::string& name, Index rows, Index cols) const {
  return array<RowMatrix>(name, rows, cols);
}

bool Parts::has_function() const {
  return std::ranges::any_of(
      values_, [](const auto& part) { return std::holds_alternative<Function>(part.second); });
}

const HostFunction& Parts::function(const std::string& name) const {
  return *get<Function>(name, "a function");
}

bool Parts::flag(const std::string& name) const { return get<bool>(name, "true or false"); }

Index Parts::count(const std::string& name) const {
  const Index value = get<Index>(name, "an integer");
  require_of_part(value > 0, name, "should be positive");
  return value;
}

Index Parts::index_in(const std::string& name, double entry, Index low, Index end) {
  const bool is_within = static_cast<double>(low) <= entry && entry < static_cast<double>(end);
  require_of_part(is_within && entry == std::floor(entry), name,
                  "has an index or a count out of range");
  return static_cast<Index>(entry);
}

Index Parts::choice(const std::string& name, std::span<const char* const> options) const {
  const auto& text = get<std::string>(name, "a text");
  const auto found = std::find(options.begin(), options.end(), text);
  std::string listed;
  for (const char* option : options) listed += (listed.empty() ? "" : ", ") + std::string(option);
  require_of_part(found != options.end(), name, "is not one of " + listed);
  return found - options.begin();
}

}  // namespace randnet
