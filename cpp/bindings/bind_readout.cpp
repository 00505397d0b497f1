#include "bindings/bindings.hpp"
#include "fit/fit.hpp"
#include "fit/mean_of_fits.hpp"
#include "readout/walks.hpp"

namespace randnet {
namespace {

constexpr std::array kRoutes{"zero", "cholesky", "eigen", "svd", "subspace", "admm"};
// Under the fixed rule only a list of alphas has a path, which GCV then scores.
constexpr std::array kSchemes{"gcv", "gcv", "leave-one-out", "folds", "hold-out", "cv"};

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

std::optional<py::dict> calibration_parts(const Calibration& calibration) {
  if (calibration.slopes.size() == 0) return std::nullopt;
  return py::dict("slopes"_a = calibration.slopes, "offsets"_a = calibration.offsets,
                  "curvature"_a = calibration.curvature);
}

std::optional<py::dict> residual_scale_parts(const ResidualScale& model) {
  if (model.scales.size() == 0) return std::nullopt;
  return py::dict("scales"_a = model.scales, "weights"_a = model.weights,
                  "quantiles"_a = model.quantiles, "intercept"_a = model.intercept,
                  "least"_a = model.least, "most"_a = model.most, "deviation"_a = model.deviation,
                  "rows"_a = model.rows);
}

// Copies, under the names that a stored solution has.
py::dict solution_parts(const Fit& fit) {
  const Solution& found = fit.solution;
  const double gap = found.certificate.duality_gap;
  Vector gaps = Vector::Constant(std::max(std::ssize(found.duality_gaps), Index{1}), gap);
  std::copy_n(found.duality_gaps.begin(), gaps.size() - 1, gaps.begin());
  return py::dict("intercept"_a = fit.intercept,
                  "left"_a = fit.factors.right.size() > 0 ? fit.factors.left : found.weights,
                  "right"_a = fit.factors.right, "singular_values"_a = fit.factors.singular_values,
                  "calibration"_a = calibration_parts(fit.calibration), "alpha"_a = found.alpha,
                  "alpha_max"_a = fit.alpha_max, "duality_gap"_a = gap, "duality_gaps"_a = gaps,
                  "path"_a = path_arrays(fit),
                  "residual_scale"_a = residual_scale_parts(fit.residual_scale));
}

void bind_results(py::module_& module) {
  module.attr("CURVE_RATE") = kCurveRate;
  py::class_<Solution>(module, "Solution")
      .def_readonly("weights", &Solution::weights)
      .def_readonly("alpha", &Solution::alpha)
      .def_readonly("alphas", &Solution::alphas)
      .def_readonly("rank_limit", &Solution::rank_limit)
      .def_readonly("duality_gaps", &Solution::duality_gaps)
      .def_property_readonly("route",
                             [](const Solution& found) { return name_of(kRoutes, found.route); })
      .def_property_readonly("duality_gap",
                             [](const Solution& found) { return found.certificate.duality_gap; });
  py::class_<Diagnostics>(module, "Diagnostics")
      .def_readonly("lacks_corner", &Diagnostics::lacks_corner)
      .def_readonly("rounding_matters", &Diagnostics::rounding_matters)
      .def_readonly("is_zero", &Diagnostics::is_zero)
      .def_readonly("is_unscored", &Diagnostics::is_unscored)
      .def_readonly("is_at_peak", &Diagnostics::is_at_peak)
      .def_readonly("imbalance", &Diagnostics::imbalance)
      .def_readonly("has_few_sampled_rows", &Diagnostics::has_few_sampled_rows)
      .def_readonly("class_not_held_out", &Diagnostics::class_not_held_out);
  py::class_<Fit>(module, "Fit")
      .def_readonly("solution", &Fit::solution)
      .def_readonly("intercept", &Fit::intercept)
      .def_readonly("block_scales", &Fit::block_scales)
      .def_readonly("discriminant", &Fit::discriminant)
      .def_property_readonly("judged_discriminant",
                             [](const Fit& fit) { return fit.calibrated_on.discriminant; })
      .def_readonly("offsets", &Fit::offsets)
      .def_readonly("widths", &Fit::widths)
      .def_property_readonly("precision",
                             [](const Fit& fit) { return name_of(kPrecisions, fit.precision); })
      .def_readonly("diagnostics", &Fit::diagnostics)
      .def_readonly("needs_more_digits", &Fit::needs_more_digits)
      .def_property_readonly("next_precision",
                             [](const Fit& fit) -> std::optional<const char*> {
                               if (!fit.next_precision) return std::nullopt;
                               return name_of(kPrecisions, *fit.next_precision);
                             })
      .def("parts", &solution_parts);
}

Fit fit_with_scorer(const Context& context, const Plan& plan, const TrainingData& data,
                    const Features& features, const std::shared_ptr<Moments>& moments,
                    const std::optional<Matrix>& start, const py::object& scorer,
                    const py::object& passes) {
  UserScorer calls_python;
  if (!scorer.is_none()) {
    calls_python = [&scorer](const HeldOut& held, const Calibration& calibration) {
      const py::gil_scoped_acquire gil;
      return scorer(held.scores, held.targets, held.weights, calibration_parts(calibration))
          .cast<RowVector>();
    };
  }
  RemotePass remote;
  if (!passes.is_none()) {
    remote = [&passes](const Features& used, const RowVector& origin, const LossQuery& query) {
      const py::gil_scoped_acquire gil;
      return passes(Features(used), RowVector(origin), LossQuery(query)).cast<LossSums>();
    };
  }

  const GilReleased released;
  return fit_readout(context, plan, data, features, moments, start.value_or(Matrix()), calls_python,
                     remote);
}

py::object mean_calibration_parts(const Context& context, const std::vector<const Fit*>& fits) {
  std::optional<MeanCalibration> found;
  {
    const GilReleased released;
    found = calibrate_mean(context, fits);
  }
  if (!found) return py::none();
  return py::make_tuple(calibration_parts(found->calibration), found->discriminates,
                        residual_scale_parts(found->residual_scale));
}

}  // namespace

void bind_readout(py::module_& module) {
  bind_results(module);
  module.def("fit_readout", &fit_with_scorer, "context"_a, "plan"_a, "data"_a, "features"_a,
             "moments"_a, "start"_a, "scorer"_a, "passes"_a = py::none(), py::keep_alive<0, 3>());
  module.def("calibrate_mean", &mean_calibration_parts);
  module.def("conformal_quantile", &conformal_quantile);
  module.def(
      "factorize",
      [](const Context& context, const Matrix& weights, Index rank) {
        Factors factors = factorize(context, weights, {}, rank);
        return std::pair(std::move(factors.left), std::move(factors.right));
      },
      WithoutGil());
  module.def(
      "factorize_if_smaller",
      [](const Context& context, const Matrix& weights, Index rank) {
        Factors found = factorize_if_smaller(context, weights, {}, {}, rank);
        return std::tuple(std::move(found.singular_values), std::move(found.left),
                          std::move(found.right));
      },
      WithoutGil());
  module.def(
      "scores_of_walks",
      [](const Context& context, const Features& features, const Rows& x,
         const RowMatrix& background, const RowMatrixOf<Index>& orders,
         const std::vector<Index>& sources, const Matrix& weights, const RowVector& intercept) {
        return scores_of_walks(context, features, {weights, Matrix(), intercept}, x,
                               {background, orders, sources});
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
