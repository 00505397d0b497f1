#include "bindings/bindings.hpp"
#include "data/cells.hpp"
#include "features/table/encoding.hpp"
#include "features/table/kernel_units.hpp"
#include "features/table/table_layer.hpp"

namespace randnet {
namespace {

// The common types are read here, and `other` gives the value and the kind of anything else.
ParsedCell cell_of_object(const py::handle& object, const py::function& other) {
  if (object.is_none()) return {std::nan(""), 0};
  if (PyUnicode_Check(object.ptr())) {
    Py_ssize_t size = 0;
    const char* text = PyUnicode_AsUTF8AndSize(object.ptr(), &size);
    if (text == nullptr) throw py::error_already_set();
    return cell_of_text({text, static_cast<std::size_t>(size)});
  }
  if (PyFloat_Check(object.ptr())) {
    const double value = PyFloat_AsDouble(object.ptr());
    return {value, std::isnan(value) ? 0U : kNumbers};
  }
  if (PyLong_Check(object.ptr()))
    return {static_cast<double>(py::float_(py::reinterpret_borrow<py::object>(object))), kNumbers};
  const auto [value, kind] = other(object).cast<std::pair<double, unsigned>>();
  return {value, kind};
}

// Their values, and the set of their kinds.
std::pair<Vector, unsigned> cells_of_objects(const py::list& objects, const py::function& other) {
  Vector values(objects.size());
  unsigned kinds = 0;
  for (Index k = 0; k < values.size(); ++k) {
    const ParsedCell cell = cell_of_object(py::object(objects[k]), other);
    values[k] = cell.value;
    kinds |= cell.kind;
  }
  return {std::move(values), kinds};
}

}  // namespace

void bind_table_layer(py::module_& module) {
  module.attr("FIRST_TEXT_CELL") = kFirstTextCell;
  module.attr("MISSING_CELL") = kMissingCell;
  module.attr("TABLE_PARTS") = kTableParts;
  module.attr("CUSP_WIDTH") = kCuspWidth;
  module.def("cells_of_objects", &cells_of_objects);
  module.def("table_units", &table_units);
  module.def("bytes_to_draw_table", &bytes_to_draw_table);
  module.def(
      "draw_table_layer",
      [](const Context& context, std::uint64_t seed, Index units, bool may_narrow,
         std::vector<unsigned> kinds, Index rows, const SampleIndex& sample, const Dataset& data) {
        return draw_table_layer(context, {seed, units, may_narrow, std::move(kinds), rows}, sample,
                                data);
      },
      WithoutGil());
}

}  // namespace randnet
