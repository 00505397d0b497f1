#include "bindings/bindings.hpp"
#include "rivals/sparse_coding.hpp"
#include "rivals/sparse_elm.hpp"

namespace randnet {
namespace {

template <class Atoms>
std::pair<RowMatrix, Vector> residuals_of(const Context& context, const Atoms& atoms,
                                          const IndexArray& labels, Index classes, const Rows& x,
                                          double alpha, Index max_steps) {
  const std::vector<Index> codes = to_indices(labels);
  const GilReleased released;
  ClassResiduals result = class_residuals(context, atoms, codes, classes, x, {alpha, max_steps});
  return {std::move(result.lengths), std::move(result.reached)};
}

}  // namespace

void bind_rivals(py::module_ module) {
  py::class_<HingeFit>(module, "HingeFit")
      .def_readonly("dual", &HingeFit::dual)
      .def_readonly("primal", &HingeFit::primal)
      .def_readonly("gamma", &HingeFit::gamma)
      .def_readonly("violation", &HingeFit::violation)
      .def_readonly("rounding", &HingeFit::rounding)
      .def_readonly("rounds", &HingeFit::rounds);
  module.def(
      "fit_hinge",
      [](const Context& context, const Features& features, const Dataset& data, double cost,
         bool linear, std::optional<double> gamma, double tolerance, Index max_rounds,
         double cache_bytes) {
        return fit_hinge(context, features, data,
                         {cost, linear, gamma, tolerance, max_rounds, cache_bytes});
      },
      "context"_a, "features"_a, "data"_a, "cost"_a, "linear"_a, "gamma"_a, "tolerance"_a,
      "max_rounds"_a, "cache_bytes"_a, WithoutGil());
  module.def("hinge_bytes", &hinge_bytes);
  module.def("rbf_bytes", &rbf_bytes);
  module.def("rbf_scores", &rbf_scores, WithoutGil());

  module.def("coding_bytes", &coding_bytes);
  module.def("unit_rows", &unit_rows, WithoutGil());
  module.def("class_residuals", &residuals_of<DenseAtoms>);
  module.def("class_residuals", &residuals_of<SparseAtoms>);
}

}  // namespace randnet
