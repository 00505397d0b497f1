#include "bindings/bindings.hpp"
#include "selection/plan.hpp"
#include "selection/windows.hpp"

namespace randnet {
namespace {

constexpr std::array kPenalties{"None", "ridge", "nuclear", "rank"};
constexpr std::array kMethods{"auto", "newton", "admm", "cholesky", "svd"};

void read_alpha(const py::object& settings, Request& request) {
  const py::object alpha = settings.attr("alpha");
  if (const auto radius = number_in<double>(settings.attr("radius"))) {
    request.rule = AlphaRule::radius;
    request.radius = *radius;
  } else if (request.options.penalty == Penalty::none) {
    request.rule = AlphaRule::candidates;
    request.candidates = {0};
  } else if (py::isinstance<py::str>(alpha)) {
    request.rule = alpha.equal(py::str("auto")) ? AlphaRule::search : AlphaRule::lcurve;
  } else {
    request.rule = AlphaRule::candidates;
    request.candidates =
        py::module_::import("numpy").attr("unique")(alpha).cast<std::vector<double>>();
  }
}

// `settings` has the estimators' parameters, already checked.
Request read_request(const py::object& settings, const Thresholds& thresholds) {
  const auto word = [&](const char* name) { return text_of(settings.attr(name)); };
  Request request;
  request.options = {parse<Penalty>(kPenalties, word("penalty")),
                     parse<Method>(kMethods, word("solver")),
                     settings.attr("fit_intercept").cast<bool>(),
                     number_in<double>(settings.attr("mu")),
                     {settings.attr("tol").cast<double>(), settings.attr("max_iter").cast<int>()}};
  read_alpha(settings, request);
  request.is_per_output = settings.attr("alpha_per_target").cast<bool>();
  request.rank = number_in<Index>(settings.attr("rank"));
  if (const auto folds = number_in<double>(settings.attr("cv"))) {
    request.folds = static_cast<Index>(std::min(*folds, 0x1p53));
  }
  if (word("precision") != "auto") {
    request.precision = parse<Precision>(kPrecisions, word("precision"));
  }
  request.calibrates = settings.attr("probability").cast<bool>();
  request.rescales = request.rule == AlphaRule::search && settings.attr("rescales").cast<bool>();
  request.thresholds = thresholds;
  return request;
}

// With what an earlier fit chose, in place of whatever it would choose or calibrate.
Request keeping(Request request, const RowVector& alphas, Index rank, double link_scale) {
  if (request.rule != AlphaRule::radius && request.candidates.size() != 1) {
    request.rule = AlphaRule::candidates;
    request.candidates = {alphas.minCoeff()};
    if (request.is_per_output) request.alpha_of_each = alphas;
  }
  request.rank = request.rank.value_or(std::max(rank, Index{1}));
  request.link_scale = link_scale;
  request.calibrates = request.measures_spread = false;
  return request;
}

}  // namespace

void bind_plan(py::module_& module) {
  py::class_<Thresholds>(module, "Thresholds")
      .def(py::init())
      .def_readwrite("large_job", &Thresholds::large_job)
      .def_readwrite("cheap_to_diagonalise", &Thresholds::cheap_to_diagonalise)
      .def_readwrite("cheap_to_fold", &Thresholds::cheap_to_fold);
  module.def("are_overlapping_windows", &are_overlapping_windows, WithoutGil());
  py::class_<Request>(module, "Request")
      .def(py::init(&read_request))
      .def("keeping", &keeping)
      .def_readwrite("measures_spread", &Request::measures_spread)
      .def_readwrite("has_gaps", &Request::has_gaps)
      .def_property_readonly("validates", &Request::validates);
  py::class_<Plan>(module, "Plan")
      .def(py::init<Request, Index, Index, Index>())
      .def_property_readonly("width", &Plan::width)
      .def_property_readonly("dimension", &Plan::dimension)
      .def("require_feasible", &Plan::require_feasible)
      .def("bytes_to_fit", &Plan::bytes_to_fit)
      .def("bytes_around_gaps", &Plan::bytes_around_gaps)
      .def("bytes_to_add", &Plan::bytes_to_add)
      .def("precisions", [](const Plan& plan, const FeatureMap& map, const ColumnStatistics& inputs,
                            bool has_equal_weights, bool is_stream) {
        require(map.takes(inputs.mean.size()), "X has the wrong number of features.");
        py::list names;
        for (const Precision precision :
             is_stream ? std::vector{plan.stream_precision(map, inputs, has_equal_weights)}
                       : plan.precisions(map, inputs, has_equal_weights)) {
          names.append(name_of(kPrecisions, precision));
        }
        return names;
      });
}

}  // namespace randnet
