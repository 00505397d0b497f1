#include "bindings/bindings.hpp"
#include "fit/plan.hpp"
#include "study/left_out.hpp"
#include "study/nested_widths.hpp"

namespace randnet {

void bind_study(py::module_ module) {
  module.def(
      "leave_each_out",
      [](const Context& context, const Features& features, const Dataset& data,
         const Request& request, double alpha) {
        LeftOut found = leave_each_out(context, features, data, solver_options(request), alpha);
        return std::pair(std::move(found.scores), std::move(found.duality_gaps));
      },
      WithoutGil());
  py::class_<NestedWidths>(module, "NestedWidths")
      .def(py::init([](const Context& context, const Dataset& data, const Request& request) {
        const GilReleased released;
        return NestedWidths(context, data, request.penalty, request.fit_intercept,
                            request.stopping);
      }))
      .def(
          "by_width",
          [](const NestedWidths& fits, const Context& context, const Rows& features,
             const std::vector<Index>& widths,
             double alpha) { return fits.by_width(context, features, widths, alpha); },
          WithoutGil())
      .def(
          "by_alpha",
          [](const NestedWidths& fits, const Context& context, const Rows& features, Index width,
             const std::vector<double>& alphas) {
            return fits.by_alpha(context, features, width, alphas);
          },
          WithoutGil())
      .def("strong_alpha", &NestedWidths::strong_alpha, WithoutGil());
}

}  // namespace randnet
