// Each binding views its arrays, releases the GIL and calls the core.
#pragma once

#include <pybind11/eigen.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "bindings/without_gil.hpp"
#include "support/context.hpp"

namespace randnet {

namespace py = pybind11;
using namespace py::literals;

using IndexArray = py::array_t<Index, py::array::c_style | py::array::forcecast>;

inline std::vector<Index> to_indices(const IndexArray& array) {
  return {array.data(), array.data() + array.size()};
}

// For __reduce__, by which Dask sends these objects to its workers. Models never pickle them.
template <class Class, class... Arguments>
py::tuple reduced(Arguments&&... arguments) {
  return py::make_tuple(py::type::of<Class>(), py::make_tuple<py::return_value_policy::copy>(
                                                   std::forward<Arguments>(arguments)...));
}

// One member of each item, as an array.
template <class Item, class Member>
py::array_t<Member> to_array(const std::vector<Item>& items, Member Item::* member) {
  py::array_t<Member> array(std::ssize(items));
  for (Index k = 0; k < array.size(); ++k) array.mutable_data()[k] = items[k].*member;
  return array;
}

// Of a parameter. None where it leaves the number open, by None, a word or a splitter.
template <class T>
std::optional<T> number_in(const py::object& setting) {
  if (!py::isinstance(setting, py::module_::import("numbers").attr("Real"))) return std::nullopt;
  return static_cast<T>(setting.cast<double>());
}

inline std::string text_of(const py::object& setting) {
  return setting.is_none() ? "None" : setting.cast<std::string>();
}

// Choices cross the boundary as the strings that users write.
template <class Enum, std::size_t Count>
Enum parse(const std::array<const char*, Count>& names, const std::string& name) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) throw std::invalid_argument("Unknown choice '" + name + "'.");
  return static_cast<Enum>(found - names.begin());
}

template <class Enum, std::size_t Count>
const char* name_of(const std::array<const char*, Count>& names, Enum choice) {
  return names.at(static_cast<std::size_t>(choice));
}

void bind_support(py::module_& module);
void bind_data(py::module_& module);
void bind_sample(py::module_& module);
void bind_features(py::module_& module);
void bind_random_layer(py::module_& module);
void bind_table_layer(py::module_& module);
void bind_convolutions(py::module_& module);
void bind_moments(py::module_& module);
void bind_losses(py::module_& module);
void bind_plan(py::module_& module);
void bind_readout(py::module_& module);
void bind_rivals(py::module_ module);
void bind_study(py::module_ module);
void bind_units(py::module_& module);

namespace forecast {
void bind_module(py::module_ module);
}  // namespace forecast

namespace equations {
void bind_module(py::module_ module);
}  // namespace equations

}  // namespace randnet
