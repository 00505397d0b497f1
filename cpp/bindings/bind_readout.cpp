#include "bindings/bindings.hpp"
#include "readout/predict.hpp"
#include "selection/fit.hpp"

namespace randnet {
namespace {

constexpr std::array kRoutes{"zero", "cholesky", "eigen", "svd", "subspace", "admm"};
// Under the fixed rule only a list of alphas has a path, which GCV then scores.
constexpr std::array kSchemes{"gcv", "gcv", "leave-one-out", "folds", "hold-out", "cv"};

using SplitArrays = std::vector<std::pair<std::optional<IndexArray>, IndexArray>>;

std::optional<py::dict> path_arrays(const Fit& fit) {
  const Path& path = fit.path;
  if (path.empty()) return std::nullopt;
  Vector scores(path.size());
  RowMatrix values = RowMatrix::Zero(std::ssize(path), fit.most_singular_values);
  for (Index k = 0; k < values.rows(); ++k) {
    values.row(k).head(path[k].singular_values.size()) = path[k].singular_values;
    scores[k] = path[k].score.value_or(-path[k].error);
  }
  return py::dict("alphas"_a = to_array(path, &PathPoint::alpha), "scores"_a = scores,
                  "ranks"_a = to_array(path, &PathPoint::rank),
                  "residual_norms"_a = to_array(path, &PathPoint::residual_norm),
                  "nuclear_norms"_a = to_array(path, &PathPoint::nuclear_norm),
                  "singular_values"_a = std::move(values),
                  "method"_a = fit.is_by_corner ? "lcurve" : name_of(kSchemes, fit.scheme));
}

std::optional<std::tuple<Vector, Vector, double>> calibration_parts(
    const Calibration& calibration) {
  const auto& [slopes, offsets, bend] = calibration;
  return slopes.size() > 0 ? std::optional(std::tuple(slopes, offsets, bend)) : std::nullopt;
}

// Copies, under the names that a stored solution has.
py::dict solution_parts(const Fit& fit) {
  const Solution& found = fit.solution;
  Vector gaps = Vector::Constant(std::max(std::ssize(found.gaps), Index{1}), found.certificate.gap);
  std::copy_n(found.gaps.begin(), gaps.size() - 1, gaps.begin());
  return py::dict("intercept"_a = fit.intercept,
                  "left"_a = fit.factors.right.size() > 0 ? fit.factors.left : found.weights,
                  "right"_a = fit.factors.right, "singular_values"_a = fit.factors.singular_values,
                  "calibration"_a = calibration_parts(fit.calibration), "alpha"_a = found.alpha,
                  "alpha_max"_a = fit.alpha_max, "gap"_a = found.certificate.gap, "gaps"_a = gaps);
}

std::optional<py::dict> spread_parts(const Fit& fit) {
  const Spread& spread = fit.spread;
  if (spread.scales.size() == 0) return std::nullopt;
  return py::dict("scales"_a = spread.scales, "weights"_a = spread.weights,
                  "quantiles"_a = spread.quantiles, "intercept"_a = spread.intercept,
                  "least"_a = spread.least, "most"_a = spread.most,
                  "deviation"_a = spread.deviation, "rows"_a = spread.rows);
}

void bind_results(py::module_& module) {
  module.attr("BEND_RATE") = kBendRate;
  py::class_<Solution>(module, "Solution")
      .def_readonly("weights", &Solution::weights)
      .def_readonly("alpha", &Solution::alpha)
      .def_readonly("alphas", &Solution::alphas)
      .def_readonly("rank_limit", &Solution::rank_limit)
      .def_readonly("gaps", &Solution::gaps)
      .def_property_readonly("route",
                             [](const Solution& found) { return name_of(kRoutes, found.route); })
      .def_property_readonly("gap", [](const Solution& found) { return found.certificate.gap; });
  py::class_<Doubts>(module, "Doubts")
      .def_readonly("lacks_corner", &Doubts::lacks_corner)
      .def_readonly("rounding_matters", &Doubts::rounding_matters)
      .def_readonly("is_zero", &Doubts::is_zero)
      .def_readonly("is_unscored", &Doubts::is_unscored)
      .def_readonly("is_at_peak", &Doubts::is_at_peak)
      .def_readonly("imbalance", &Doubts::imbalance)
      .def_readonly("has_few_sampled_rows", &Doubts::has_few_sampled_rows)
      .def_readonly("class_not_held_out", &Doubts::class_not_held_out);
  py::class_<Fit>(module, "Fit")
      .def_readonly("solution", &Fit::solution)
      .def_readonly("intercept", &Fit::intercept)
      .def_readonly("link_scale", &Fit::link_scale)
      .def_readonly("doubts", &Fit::doubts)
      .def_readonly("needs_more_digits", &Fit::needs_more_digits)
      .def("parts", &solution_parts)
      .def("spread", &spread_parts)
      .def("path", &path_arrays);
}

Fit fit_from_arrays(const Context& context, const Request& request,
                    const std::shared_ptr<Moments>& moments, const Features& features, Index rows,
                    const Vector& class_weights, const SampleIndex* sample,
                    const std::optional<Dataset>& sampled_rows,
                    const std::optional<Dataset>& all_rows, const SplitArrays& splits,
                    const std::optional<Matrix>& start, const std::optional<Dataset>& gaps,
                    const py::object& scorer) {
  Evidence evidence{features, rows, class_weights, sample, sampled_rows, all_rows, {}, gaps};
  if (!scorer.is_none()) {
    evidence.scorer = [&scorer](const HeldOut& held, const Calibration& calibration) {
      const py::gil_scoped_acquire gil;
      return scorer(held.scores, held.targets, held.weights, calibration_parts(calibration))
          .cast<RowVector>();
    };
  }
  for (const auto& [train, test] : splits) {
    evidence.given_splits.push_back(
        {to_indices(test), train ? std::optional(to_indices(*train)) : std::nullopt});
  }
  const GilReleased released;
  return fit_readout(context, request, moments, evidence, start.value_or(Matrix()));
}

}  // namespace

void bind_readout(py::module_& module) {
  bind_results(module);
  module.def("fit_readout", &fit_from_arrays, "context"_a, "request"_a, "moments"_a, "features"_a,
             "rows"_a, "class_weights"_a, "sample"_a, "sampled_rows"_a, "all_rows"_a, "splits"_a,
             "start"_a, "gaps"_a = py::none(), "scorer"_a = py::none());
  module.def(
      "factorize",
      [](const Context& context, const Matrix& weights, Index rank) {
        Factors factors = factorize(context, weights, {}, rank);
        return std::pair(std::move(factors.left), std::move(factors.right));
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
