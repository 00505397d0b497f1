#include "bindings/bindings.hpp"
#include "forecast/residuals.hpp"
#include "forecast/seasons.hpp"
#include "forecast/windows.hpp"

namespace randnet::forecast {
namespace {

template <class T>
using Packed = py::array_t<T, py::array::c_style | py::array::forcecast>;

// Keeps the arrays that its Collection views.
struct HeldCollection {
  HeldCollection(const Packed<double>& values, const IndexArray& starts,
                 const Packed<float>& covariates, const Packed<bool>& are_signed)
      : arrays(py::make_tuple(values, starts, covariates, are_signed)),
        view{{values.data(), static_cast<std::size_t>(values.size())},
             {starts.data(), static_cast<std::size_t>(starts.size())},
             {covariates.data(), covariates.shape(0), covariates.shape(1)},
             {are_signed.data(), static_cast<std::size_t>(are_signed.size())}} {
    require(starts.size() == are_signed.size() + 1 && view.starts.front() == 0 &&
                view.starts.back() == values.size() && std::ranges::is_sorted(view.starts) &&
                covariates.shape(0) == values.size(),
            "The arrays of a collection do not fit together.");
  }

  py::tuple arrays;
  Collection view;
};

}  // namespace

void bind_module(py::module_ module) {
  py::class_<HeldCollection>(module, "Collection")
      .def(py::init<const Packed<double>&, const IndexArray&, const Packed<float>&,
                    const Packed<bool>&>());
  py::class_<WindowPlan>(module, "WindowPlan")
      .def(py::init<Index, Index, std::vector<Index>, Matrix>())
      .def_property_readonly("inputs", &WindowPlan::inputs);
  py::class_<Windows>(module, "Windows")
      .def_readonly("inputs", &Windows::inputs)
      .def_readonly("targets", &Windows::targets)
      .def_readonly("scales", &Windows::scales)
      .def_readonly("had_outliers", &Windows::had_outliers)
      .def("forecasts", &Windows::forecasts, WithoutGil());
  module.def(
      "make_windows",
      [](const Context& context, const WindowPlan& plan, const HeldCollection& collection,
         const std::vector<Index>& origins, const Known& known) {
        return make_windows(context, plan, collection.view, origins, known);
      },
      WithoutGil());
  module.def(
      "pooled_changes",
      [](const Context& context, const WindowPlan& plan, const HeldCollection& collection,
         const std::vector<Index>& origins) {
        return pooled_changes(context, plan, collection.view, origins);
      },
      WithoutGil());
  module.def(
      "find_seasons",
      [](const Context& context, const HeldCollection& collection, Index longest) {
        return find_seasons(context, collection.view, longest);
      },
      WithoutGil());
  module.def("working_targets", &working_targets, WithoutGil());
  module.def("best_share", &best_share, WithoutGil());
  module.def("width_table", &width_table, WithoutGil());
  module.def("widths_at", &widths_at, WithoutGil());
}

}  // namespace randnet::forecast
