// Each binding views its arrays, releases the GIL and calls the core.
#pragma once

#include <pybind11/eigen.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "support/context.hpp"

namespace randnet {

namespace py = pybind11;
using namespace py::literals;

using WithoutGil = py::call_guard<py::gil_scoped_release>;
using IndexArray = py::array_t<Index, py::array::c_style | py::array::forcecast>;

inline std::vector<Index> to_indices(const IndexArray& array) {
  return {array.data(), array.data() + array.size()};
}

// Choices cross the boundary as the strings that users write.
template <class Enum, std::size_t Count>
Enum parse(const std::array<const char*, Count>& names, const std::string& name) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) throw std::invalid_argument("Unknown choice '" + name + "'.");
  return static_cast<Enum>(found - names.begin());
}

void bind_support(py::module_& module);
void bind_data(py::module_& module);
void bind_layer(py::module_& module);
void bind_moments(py::module_& module);
void bind_readout(py::module_& module);
void bind_rivals(py::module_ module);
void bind_study(py::module_ module);
void bind_units(py::module_& module);

}  // namespace randnet
