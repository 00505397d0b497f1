#include "bindings/bindings.hpp"
#include "bindings/python_function.hpp"
#include "features/chain.hpp"
#include "features/herding.hpp"
#include "features/side_by_side.hpp"
#include "support/buffer.hpp"

namespace randnet {
namespace {

// Anything else becomes an empty value, which a map that wants it refuses.
Parts::Value to_part(const std::string& name, const py::handle& value) {
  if (py::isinstance<py::function>(value)) {
    return std::make_shared<PythonFunction>(py::reinterpret_borrow<py::object>(value), name);
  }
  if (py::isinstance<py::bool_>(value)) return value.cast<bool>();
  if (py::isinstance<py::float_>(value)) return value.cast<double>();
  if (py::isinstance<py::str>(value)) return std::string(py::str(value));
  if (py::isinstance<py::int_>(value) && value.attr("bit_length")().cast<int>() < 64) {
    return value.cast<Index>();
  }
  if (!py::isinstance<py::array_t<double>>(value)) return {};
  const auto array = value.cast<py::array_t<double, py::array::c_style>>();
  if (array.ndim() == 1) return RowVector(RowVector::Map(array.data(), array.size()));
  if (array.ndim() != 2) return {};
  RowMatrix matrix = large_matrix(array.shape(0), array.shape(1));
  std::copy_n(array.data(), array.size(), matrix.data());
  return matrix;
}

std::shared_ptr<FeatureMap> map_from(const std::string& kind, const py::dict& parts) {
  Parts::Values values;
  for (const auto& [key, value] : parts) values.emplace(py::str(key), to_part(py::str(key), value));
  return make_map(kind, std::move(values));
}

// Arrays are read-only views, which keep the map alive.
py::dict parts_of(const py::object& map) {
  py::dict parts;
  const auto view = [&]<class Part>(const Part& part) -> py::object {
    if constexpr (std::is_same_v<Part, Parts::Function>) {
      return dynamic_cast<const PythonFunction&>(*part).callable();
    } else {
      return py::cast(part, py::return_value_policy::reference_internal, map);
    }
  };
  for (const auto& [name, value] : map.cast<const FeatureMap&>().parts().values()) {
    parts[name.c_str()] = std::visit(view, value);
  }
  return parts;
}

template <class T>
RowMatrixOf<T> transform_as(const Features& features, const Context& context, const Rows& x) {
  RowMatrixOf<T> out(x.rows(), features.width());
  features.transform<T>(context, x, out);
  return out;
}

using Maps = std::vector<std::shared_ptr<FeatureMap>>;

template <class Kind>
void bind_composite(py::module_& module, const char* name) {
  py::class_<Kind, Composite, std::shared_ptr<Kind>>(module, name)
      .def(py::init([](const Maps& maps) {
        return std::make_shared<Kind>(Composite::Members(maps.begin(), maps.end()));
      }))
      .def("__reduce__", [](const py::object& map) { return reduced<Kind>(map.attr("members")); });
}

}  // namespace

void bind_features(py::module_& module) {
  module.attr("PRECISIONS") = py::tuple(py::cast(kPrecisions));

  py::class_<FeatureMap, std::shared_ptr<FeatureMap>>(module, "FeatureMap")
      .def(py::init(&map_from), "kind"_a, "parts"_a)
      .def_property_readonly("kind", [](const FeatureMap& map) { return map.parts().kind(); })
      .def_property_readonly("parts", &parts_of)
      .def_property_readonly("inputs", &FeatureMap::inputs)
      .def_property_readonly("width", &FeatureMap::width)
      .def_property_readonly("multiply_adds", &FeatureMap::multiply_adds)
      .def_property_readonly("calls_host", &FeatureMap::calls_host)
      .def_property_readonly("is_identity", &FeatureMap::is_identity)
      .def_property_readonly(
          "blocks",
          [](const FeatureMap& map) {
            py::list blocks;
            for (const Block& block : map.blocks()) {
              blocks.append(py::make_tuple(block.name, block.first, block.width));
            }
            return blocks;
          })
      .def("takes", &FeatureMap::takes)
      .def(
          "sensitivities",
          [](const FeatureMap& map, const Context& context, const Matrix& readout,
             const RowMatrix& columns) {
            require(readout.rows() == map.width(), "The readout does not match the layer.");
            return map.sensitivities(context, readout, columns);
          },
          WithoutGil())
      .def("__reduce__", [](const py::object& map) {
        return reduced<FeatureMap>(map.attr("kind"), parts_of(map));
      });

  py::class_<Composite, FeatureMap, std::shared_ptr<Composite>>(module, "Composite")
      .def_property_readonly("members", [](const Composite& map) {
        Maps maps;
        for (const auto& member : map.members()) {
          maps.push_back(std::const_pointer_cast<FeatureMap>(member));
        }
        return maps;
      });
  bind_composite<SideBySide>(module, "SideBySide");
  bind_composite<Chain>(module, "Chain");

  module.def("herded_rows", &herded_rows, WithoutGil());
  module.attr("STEPS") = kSteps;
  py::class_<Features>(module, "Features")
      .def(py::init([](std::shared_ptr<FeatureMap> map, const std::string& precision,
                       const std::string& steps) {
             return Features(std::move(map), parse<Precision>(kPrecisions, precision),
                             parse<Steps>(kSteps, steps));
           }),
           "map"_a.none(false), "precision"_a, "steps"_a = kSteps.front())
      .def_property_readonly("map",
                             [](const Features& features) {
                               return std::const_pointer_cast<FeatureMap>(features.map());
                             })
      .def_property_readonly(
          "multiply_adds", [](const Features& features) { return features.map()->multiply_adds(); })
      .def_property_readonly("width", &Features::width)
      .def_property_readonly(
          "precision",
          [](const Features& features) { return name_of(kPrecisions, features.precision()); })
      .def_property_readonly(
          "steps", [](const Features& features) { return name_of(kSteps, features.steps()); })
      .def("__reduce__",
           [](const py::object& features) {
             return reduced<Features>(features.attr("map"), features.attr("precision"),
                                      features.attr("steps"));
           })
      .def("for_moments", &Features::for_moments)
      .def("transform", &transform_as<double>, WithoutGil())
      .def("transform_single", &transform_as<float>, WithoutGil());
}

}  // namespace randnet
