#include "bindings/bindings.hpp"
#include "readout/predict.hpp"
#include "selection/fit.hpp"

namespace randnet {
namespace {

constexpr std::array kPenalties{"none", "ridge", "nuclear", "rank"};
constexpr std::array kMethods{"auto", "newton", "admm", "cholesky", "svd"};
constexpr std::array kRules{"search", "candidates", "lcurve", "radius"};
constexpr std::array kValidations{"leave-one-out", "splits", "gcv"};
constexpr std::array kCalibrations{"none", "classes", "labels"};

SolverOptions make_options(const std::string& penalty, const std::string& method,
                           bool fit_intercept, std::optional<double> mu, double tolerance,
                           int max_iterations) {
  return {parse<Penalty>(kPenalties, penalty), parse<Method>(kMethods, method), fit_intercept, mu,
          Stopping{tolerance, max_iterations}};
}

using SplitArrays = std::vector<std::pair<std::optional<IndexArray>, IndexArray>>;

Selection make_selection(const std::string& rule, std::vector<double> candidates, double radius,
                         std::optional<Index> rank, const std::string& validation,
                         const SplitArrays& splits, const std::string& calibrate) {
  Selection selection{parse<AlphaRule>(kRules, rule),
                      std::move(candidates),
                      radius,
                      rank,
                      parse<Validation>(kValidations, validation),
                      {},
                      parse<Calibrate>(kCalibrations, calibrate)};
  for (const auto& [train, test] : splits) {
    selection.splits.push_back(
        {to_indices(test), train ? std::optional(to_indices(*train)) : std::nullopt});
  }
  return selection;
}

// One row for each point: alpha, error, rank, residual norm, nuclear norm, singular values.
RowMatrix path_table(const Fit& fit) {
  const Index values = std::min(fit.solution.weights.rows(), fit.solution.weights.cols());
  RowMatrix table = RowMatrix::Zero(std::ssize(fit.path), 5 + values);
  for (Index k = 0; k < table.rows(); ++k) {
    const PathPoint& point = fit.path[k];
    table.row(k).segment(5, point.singular_values.size()) = point.singular_values;
    table.row(k).head(5) << point.alpha, point.error, static_cast<double>(point.rank),
        point.residual_norm, point.nuclear_norm;
  }
  return table;
}

void bind_fit(py::module_& module) {
  py::class_<SolverOptions>(module, "SolverOptions")
      .def(py::init(&make_options), "penalty"_a, "method"_a, "fit_intercept"_a, "mu"_a,
           "tolerance"_a, "max_iterations"_a);
  py::class_<Selection>(module, "Selection")
      .def(py::init(&make_selection), "rule"_a, "candidates"_a, "radius"_a, "rank"_a,
           "validation"_a, "splits"_a, "calibrate"_a);
  py::class_<Solution>(module, "Solution")
      .def_readonly("weights", &Solution::weights)
      .def_readonly("alpha", &Solution::alpha)
      .def_readonly("rank_limit", &Solution::rank_limit)
      .def_readonly("gaps", &Solution::gaps)
      .def_readonly("route", &Solution::route)
      .def_property_readonly("gap", [](const Solution& found) { return found.certificate.gap; });
  py::class_<Fit>(module, "Fit")
      .def_readonly("solution", &Fit::solution)
      .def_readonly("intercept", &Fit::intercept)
      .def_readonly("alpha_max", &Fit::alpha_max)
      .def_readonly("found_corner", &Fit::found_corner)
      .def_readonly("imbalance", &Fit::imbalance)
      .def_readonly("rounding_matters", &Fit::rounding_matters)
      .def_property_readonly("path", &path_table)
      .def_property_readonly("slopes", [](const Fit& fit) { return fit.calibration.slopes; })
      .def_property_readonly("offsets", [](const Fit& fit) { return fit.calibration.offsets; });
  module.def(
      "fit_readout",
      [](const Context& context, std::shared_ptr<Moments> moments, const Features& features,
         const Dataset& held_out, const std::optional<Vector>& emphasis, const Dataset* all_rows,
         const SolverOptions& options, const Selection& selection,
         const std::optional<Matrix>& start) {
        require(moments && moments->width() == features.width() &&
                    moments->outputs() == held_out.targets.cols(),
                "The moments do not match the layer or the targets.");
        require(!emphasis || emphasis->size() == held_out.rows(), "Every row needs an emphasis.");
        return fit_readout(context, std::move(moments),
                           {features, held_out, emphasis.value_or(Vector()), all_rows}, options,
                           selection, start.value_or(Matrix()));
      },
      WithoutGil());
}

}  // namespace

void bind_readout(py::module_& module) {
  bind_fit(module);
  module.def(
      "factorize",
      [](const Context& context, const Matrix& weights, Index rank_limit) {
        Factors factors = factorize(context, weights, rank_limit);
        return std::tuple(std::move(factors.singular_values), std::move(factors.left),
                          std::move(factors.right));
      },
      WithoutGil());
  module.def(
      "predict",
      [](const Context& context, const Features& features, const Rows& x,
         const Eigen::Ref<const Matrix>& left, const Eigen::Ref<const Matrix>& right,
         const Eigen::Ref<const RowVector>& intercept) {
        RowMatrix scores(x.rows(), intercept.size());
        predict(context, features, x, {left, right, intercept}, scores);
        return scores;
      },
      WithoutGil());
}

}  // namespace randnet
