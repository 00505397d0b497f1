#include "bindings/bindings.hpp"
#include "equations/collocation.hpp"
#include "features/projected_map.hpp"

namespace randnet::equations {

void bind_module(py::module_ module) {
  module.attr("HIGHEST_ORDER") = kHighestOrder;
  module.def("is_smooth", [](const std::string& activation) {
    return is_smooth(parse<Activation>(kActivations, activation));
  });
  py::class_<SmoothUnits>(module, "SmoothUnits")
      .def(py::init([](RowVector offset, RowVector scale, RowMatrix weights, RowVector bias,
                       const std::string& activation) {
        return SmoothUnits(std::move(offset), std::move(scale), std::move(weights), std::move(bias),
                           parse<Activation>(kActivations, activation));
      }));
  py::class_<LinearEquation>(module, "LinearEquation")
      .def(py::init<RowMatrix, std::vector<Axes>, RowMatrix, Vector>());
  module.def("derivatives", &derivatives, WithoutGil());
  module.def("solve_collocation", &solve_collocation, WithoutGil());
}

}  // namespace randnet::equations
