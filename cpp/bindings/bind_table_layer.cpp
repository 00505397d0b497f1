#include "bindings/bindings.hpp"
#include "data/cells.hpp"
#include "features/table/encoding.hpp"
#include "features/table/kernel_units.hpp"
#include "features/table/table_layer.hpp"
#include "features/table/trends.hpp"
#include "features/text/text_model.hpp"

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

std::shared_ptr<FeatureMap> draw_with_levels(const Context& context, std::uint64_t seed, Index turn,
                                             Index units, bool may_narrow,
                                             std::vector<unsigned> kinds, Index rows,
                                             const SampleIndex& sample, const Dataset& data,
                                             const py::function& sum_all) {
  const SumLevels calls_python = [&sum_all](const LevelQuery& query) {
    const py::gil_scoped_acquire gil;
    return sum_all(LevelQuery(query)).cast<std::vector<LevelSums>>();
  };
  const GilReleased released;
  return draw_table_layer(context, {seed, turn, units, may_narrow, std::move(kinds), rows}, sample,
                          data, calls_python);
}

void bind_levels(py::module_& module) {
  py::class_<LevelQuery>(module, "LevelQuery")
      .def(py::init([](std::vector<Index> columns, std::vector<Vector> sampled,
                       std::vector<double> rates, RowMatrix mixing, RowVector offset,
                       double unit_weight, Index turn) {
        return LevelQuery{std::move(columns), std::move(sampled),
                          std::move(rates),   {std::move(mixing), std::move(offset)},
                          unit_weight,        turn};
      }))
      .def("__reduce__", [](const LevelQuery& of) {
        return reduced<LevelQuery>(of.columns, of.sampled, of.rates, of.targets.mixing,
                                   of.targets.offset, of.unit_weight, of.turn);
      });
  module.def("sum_levels", &sum_levels, WithoutGil());
  module.def("add_level_sums", &add_level_sums, WithoutGil());
}

void bind_text(py::module_& module) {
  module.attr("TEXT_FOLDS") = kTextFolds;
  module.def(
      "fit_text_model",
      [](const Context& context, const std::vector<std::string>& texts,
         const std::vector<Index>& places, const Dataset& data)
          -> std::optional<std::tuple<Terms, RowVectorOf<float>, FloatRows, Index>> {
        auto found = fit_text_model(context, texts, places, data);
        if (!found) return std::nullopt;
        return std::tuple(found->terms, found->rarities, std::move(found->weights), found->scores);
      },
      WithoutGil());
  module.def(
      "text_coordinates",
      [](const Context& context, const std::vector<std::string>& texts,
         const Eigen::Ref<const Terms>& terms, const Eigen::Ref<const RowVectorOf<float>>& rarities,
         const Eigen::Ref<const FloatRows>& weights, Index scores) {
        return text_coordinates(context, texts, {terms, rarities}, weights, scores);
      },
      WithoutGil());
}

}  // namespace

void bind_table_layer(py::module_& module) {
  module.attr("FIRST_TEXT_CELL") = kFirstTextCell;
  module.attr("MISSING_CELL") = kMissingCell;
  module.attr("TABLE_PARTS") = kTableParts;
  module.attr("TREND_DEVIATION") = kTrendDeviation;
  module.attr("CUSP_WIDTH") = kCuspWidth;
  module.def("cells_of_objects", &cells_of_objects);
  module.def("table_units", &table_units);
  module.def("bytes_to_draw_table", &bytes_to_draw_table);
  module.def("draw_table_layer", &draw_with_levels);
  bind_levels(module);
  bind_text(module);
}

}  // namespace randnet
