#include <map>

#include "bindings/bindings.hpp"
#include "data/class_totals.hpp"
#include "data/column_statistics.hpp"
#include "data/dataset.hpp"
#include "data/fading.hpp"

namespace randnet {
namespace {

Converter converter_for(const py::dtype& type) {
  static const std::map<std::pair<char, py::ssize_t>, Converter> converters{
      {{'f', 8}, convert<double>},       {{'f', 4}, convert<float>},
      {{'f', 2}, convert<Eigen::half>},  {{'b', 1}, convert<std::uint8_t>},
      {{'i', 1}, convert<std::int8_t>},  {{'u', 1}, convert<std::uint8_t>},
      {{'i', 2}, convert<std::int16_t>}, {{'u', 2}, convert<std::uint16_t>},
      {{'i', 4}, convert<std::int32_t>}, {{'u', 4}, convert<std::uint32_t>},
      {{'i', 8}, convert<std::int64_t>}, {{'u', 8}, convert<std::uint64_t>}};
  const auto found = converters.find({type.kind(), type.itemsize()});
  require(found != converters.end() && type.attr("isnative").cast<bool>(),
          "The array must hold real numbers in the machine's byte order.");
  return found->second;
}

// The last axis of an array that the caller keeps alive.
Numbers view_numbers(const py::handle& object, py::ssize_t dimensions) {
  require(py::isinstance<py::array>(object), "Expected a NumPy array.");
  const auto array = py::reinterpret_borrow<py::array>(object);
  require(array.ndim() == dimensions, "An array has the wrong number of dimensions.");
  return {static_cast<const std::byte*>(array.data()), array.strides(dimensions - 1),
          array.shape(dimensions - 1), converter_for(array.dtype())};
}

Rows view_matrix(const char* name, const py::handle& matrix) {
  const Numbers first_row = view_numbers(matrix, 2);
  const auto array = py::reinterpret_borrow<py::array>(matrix);
  return Rows::dense(name, first_row, array.shape(0), array.strides(0));
}

Rows view_rows(const py::object& matrix, const std::string& role) {
  const char* name = role == "X" ? "X" : (role == "y" ? "y" : "sample_weight");
  if (py::isinstance<py::array>(matrix)) return view_matrix(name, matrix);
  if (py::hasattr(matrix, "series_values")) {
    return view_matrix(name, matrix.attr("series_values"))
        .led_by(matrix.attr("length").cast<double>());
  }
  if (py::hasattr(matrix, "cell_columns")) {
    std::vector<Numbers> columns;
    for (const py::handle column : matrix.attr("cell_columns"))
      columns.push_back(view_numbers(column, 1));
    return Rows::cells(std::move(columns));
  }
  const auto format = matrix.attr("format").cast<std::string>();
  require(format == "csr" || format == "csc", "A sparse matrix must be CSR or CSC.");
  const auto [rows, cols] = matrix.attr("shape").cast<std::pair<Index, Index>>();
  return Rows::sparse(name, format == "csr" ? Rows::Layout::by_row : Rows::Layout::by_column, rows,
                      cols, view_numbers(matrix.attr("data"), 1),
                      view_numbers(matrix.attr("indices"), 1),
                      view_numbers(matrix.attr("indptr"), 1));
}

Dataset make_dataset(const Rows& inputs, const Rows& targets, const std::optional<Rows>& weights,
                     const std::optional<Rows>& missing) {
  require(!missing || (missing->rows() == targets.rows() && missing->cols() == targets.cols()),
          "The missing mask does not match the targets.");
  require(targets.rows() == inputs.rows() &&
              (!weights || (weights->rows() == inputs.rows() && weights->cols() == 1)),
          "X, y and sample_weight must have the same number of rows.");
  return {inputs, targets, weights, {}, missing};
}

}  // namespace

void bind_data(py::module_& module) {
  py::class_<Rows>(module, "Rows")
      .def(py::init(&view_rows), "matrix"_a, "role"_a = "X", py::keep_alive<1, 2>())
      .def_static(
          "labels",
          [](const py::object& codes, Index classes) {
            return Rows::labels(view_numbers(codes, 1), classes);
          },
          py::keep_alive<0, 1>())
      .def_property_readonly("shape",
                             [](const Rows& rows) { return std::pair(rows.rows(), rows.cols()); })
      .def("repeats_entries", &Rows::repeats_entries, WithoutGil())
      .def("read", [](const Rows& rows) { return rows.read(); }, WithoutGil());

  py::class_<Dataset>(module, "Dataset")
      .def(py::init(&make_dataset), "inputs"_a, "targets"_a, "weights"_a = py::none(),
           "missing"_a = py::none(), py::keep_alive<1, 2>(), py::keep_alive<1, 3>(),
           py::keep_alive<1, 4>(), py::keep_alive<1, 5>())
      .def_readonly("inputs", &Dataset::inputs)
      .def_readonly("targets", &Dataset::targets)
      .def_readonly("weights", &Dataset::weights)
      .def("__len__", &Dataset::rows)
      .def(
          "with_thinned_columns",
          [](Dataset data) {
            data.inputs = data.inputs.thinned_columns();
            return data;
          },
          py::keep_alive<0, 1>())
      .def(
          "select",
          [](const Dataset& data, const IndexArray& rows) { return data.select(to_indices(rows)); },
          py::keep_alive<0, 1>());

  py::class_<ColumnStatistics>(module, "ColumnStatistics")
      .def(py::init<double, RowVector, RowVector, RowVector, RowVector>())
      .def_readonly("weight", &ColumnStatistics::weight)
      .def_readonly("mean", &ColumnStatistics::mean)
      .def_readonly("squares", &ColumnStatistics::squares)
      .def_readonly("minimum", &ColumnStatistics::minimum)
      .def_readonly("maximum", &ColumnStatistics::maximum)
      .def("matches", &ColumnStatistics::matches)
      .def("__add__",
           [](ColumnStatistics sum, const ColumnStatistics& other) {
             sum.add(other);
             return sum;
           })
      .def("__reduce__", [](const ColumnStatistics& of) {
        return reduced<ColumnStatistics>(of.weight, of.mean, of.squares, of.minimum, of.maximum);
      });
  module.attr("FADED_OUT") = kFadedOut;
  module.def("fade", [](Vector weights, double half_life) {
    FadedWeights faded = fade(std::move(weights), half_life);
    return std::pair(std::move(faded.weights), faded.earlier_factor);
  });

  module.def("class_totals", &class_totals, WithoutGil());
  module.def("row_keys", [](const Dataset& data) {
    const std::vector<std::uint64_t> keys = row_keys(Context(1), data);
    return py::array_t<std::uint64_t>(std::ssize(keys), keys.data());
  });

  module.attr("LARGEST_VALUE") = kLargestValue;
  module.def("checked_statistics", &checked_statistics, WithoutGil());
  module.def("column_statistics", &column_statistics, "context"_a, "rows"_a,
             "weights"_a = py::none(), WithoutGil());
}

}  // namespace randnet
