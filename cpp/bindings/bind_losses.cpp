#include "bindings/bindings.hpp"
#include "losses/kept_rows.hpp"

namespace randnet {

// What Dask needs to run a pass on its workers.
void bind_losses(py::module_& module) {
  py::class_<LossQuery>(module, "LossQuery")
      .def(py::init([](int kind, RowVector quantiles, RowVector widths, RowVector target_scales,
                       Matrix coefficients, Matrix shrink) {
        return LossQuery{{static_cast<LossKind>(kind), coefficients.cols(), std::move(quantiles),
                          std::move(widths), std::move(target_scales)},
                         std::move(coefficients),
                         std::move(shrink)};
      }))
      .def("__reduce__", [](const LossQuery& of) {
        return reduced<LossQuery>(static_cast<int>(of.loss.kind), of.loss.quantiles, of.loss.widths,
                                  of.loss.target_scales, of.coefficients, of.shrink);
      });

  py::class_<LossSums>(module, "LossSums")
      .def(py::init<double, double, double, RowVector, Matrix, Matrix>())
      .def("__add__",
           [](LossSums sum, const LossSums& other) {
             sum.add(other);
             return sum;
           })
      .def("__reduce__", [](const LossSums& of) {
        return reduced<LossSums>(of.value, of.smoothed, of.slack, of.curvature, of.balance,
                                 of.gradient);
      });

  module.attr("LARGEST_LOG_MEAN") = kLargestLogMean;
  module.def(
      "loss_sums",
      [](const Context& context, const Features& features, const Dataset& data,
         const RowVector& origin, const LossQuery& query) {
        return KeptRows(context, features, data, origin, 0).sums(context, query);
      },
      WithoutGil());
}

}  // namespace randnet
