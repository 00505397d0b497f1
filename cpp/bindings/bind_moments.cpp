#include "bindings/bindings.hpp"
#include "moments/accumulate.hpp"
#include "moments/forget.hpp"

namespace randnet {
namespace {

py::dict to_arrays(const Moments& moments) {
  py::dict arrays("weight"_a = moments.weight, "rounding"_a = moments.rounding,
                  "residue"_a = moments.residue, "feature_mean"_a = moments.feature_mean,
                  "target_mean"_a = moments.target_mean,
                  "target_squares"_a = moments.target_squares);
  if (const auto& rows = moments.rows) {
    arrays["features"] = rows->features;
    arrays["targets"] = rows->targets;
    arrays["weights"] = rows->weights;
    arrays["keys"] = py::array_t<std::uint64_t>(rows->size(), rows->keys.data());
  } else {
    arrays["gram"] = moments.gram.columns();
    arrays["cross"] = moments.cross;
  }
  return arrays;
}

Moments from_arrays(const py::dict& arrays) {
  Moments moments;
  moments.weight = arrays["weight"].cast<double>();
  moments.rounding = arrays["rounding"].cast<double>();
  moments.residue = arrays["residue"].cast<double>();
  moments.feature_mean = arrays["feature_mean"].cast<RowVector>();
  moments.target_mean = arrays["target_mean"].cast<RowVector>();
  moments.target_squares = arrays["target_squares"].cast<RowVector>();
  if (arrays.contains("gram")) {
    moments.gram = Symmetric::from_columns(arrays["gram"].cast<Vector>(), moments.width());
    moments.cross = arrays["cross"].cast<Matrix>();
  } else {
    moments.rows = {arrays["features"].cast<RowMatrix>(), arrays["targets"].cast<RowMatrix>(),
                    arrays["weights"].cast<Vector>(),
                    arrays["keys"].cast<std::vector<std::uint64_t>>()};
  }
  moments.validate();
  return moments;
}

}  // namespace

void bind_moments(py::module_& module) {
  py::class_<Moments, std::shared_ptr<Moments>>(module, "Moments")
      .def(py::init(&from_arrays))
      .def("to_arrays", &to_arrays)
      .def("__reduce__",
           [](const Moments& moments) { return reduced<Moments>(to_arrays(moments)); })
      .def_readonly("weight", &Moments::weight)
      .def_readonly("rounding", &Moments::rounding)
      .def_property_readonly("width", &Moments::width)
      .def_property_readonly("outputs", &Moments::outputs)
      .def_property_readonly("held_rows", [](const Moments& moments) {
        return moments.rows ? std::optional(moments.rows->size()) : std::nullopt;
      });
  module.def(
      "accumulate",
      [](const Context& context, const Features& features, const Dataset& data) {
        return accumulate(context, features, data);
      },
      WithoutGil());
  module.def("accumulate_to_add", &accumulate_to_add, WithoutGil());
  module.def(
      "hold_rows",
      [](RowMatrix features, RowMatrix targets, Vector weights, std::vector<std::uint64_t> keys) {
        const Index size = weights.size();
        require(features.rows() == size && targets.rows() == size && std::ssize(keys) == size,
                "The rows' parts differ in length.");
        return hold_rows(
            {std::move(features), std::move(targets), std::move(weights), std::move(keys)});
      },
      WithoutGil());
  module.def("faded", &faded, WithoutGil());
  module.def("as_sums", &as_sums, WithoutGil());
  module.def("add", py::overload_cast<const Context&, const Moments&, const Moments&>(&add),
             WithoutGil());
  module.def(
      "add_learned",
      [](const Context& context, const Moments& a, const Features& of_a, const Moments& b,
         const Features& of_b) {
        return std::pair(
            add(context, a, of_a.precision(), b, of_b.precision()),
            std::pair(of_a.precision(), of_a.steps()) < std::pair(of_b.precision(), of_b.steps())
                ? of_b
                : of_a);
      },
      WithoutGil());
  module.def(
      "subtract_learned",
      [](const Context& context, const Features& features, const Moments& moments,
         const std::pair<Index, Vector>& held, const SampleIndex* sample,
         const Dataset* sampled_rows, const SampleIndex* incomplete,
         std::vector<std::string> class_names, bool targets_have_units, const Dataset& data,
         const Vector& taken) {
        const Knowledge known{moments,      {held.first, held.second}, sample,
                              sampled_rows, std::move(class_names),    targets_have_units,
                              incomplete};
        Remainder rest = forget(context, features, known, data, {data.rows(), taken});
        return std::tuple(std::move(rest.moments), rest.tally.rows, std::move(rest.tally.weights),
                          std::move(rest.sample), std::move(rest.incomplete), rest.is_swamped);
      },
      WithoutGil());
  module.def("rearrange_outputs", &rearrange_outputs, WithoutGil());
}

}  // namespace randnet
