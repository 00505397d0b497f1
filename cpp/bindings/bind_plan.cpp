#include "bindings/bindings.hpp"
#include "fit/memory.hpp"
#include "fit/plan.hpp"
#include "fit/precisions.hpp"
#include "moments/accumulate.hpp"
#include "splits/windows.hpp"

namespace randnet {

namespace {

constexpr std::array kPenalties{"None", "ridge", "nuclear", "rank"};
constexpr std::array kMethods{"auto", "newton", "admm", "cholesky", "svd"};

using SplitArrays = std::vector<std::pair<std::optional<IndexArray>, IndexArray>>;

Search read_search(const py::object& settings, Penalty penalty) {
  Search search{.rule = AlphaRule::candidates,
                .rank = number_in<Index>(settings.attr("rank")),
                .is_per_output = settings.attr("alpha_per_target").cast<bool>()};
  const py::object alpha = settings.attr("alpha");
  if (const auto radius = number_in<double>(settings.attr("radius"))) {
    search.rule = AlphaRule::radius;
    search.radius = *radius;
  } else if (penalty == Penalty::none) {
    search.candidates = {0};
  } else if (py::isinstance<py::str>(alpha)) {
    search.rule = alpha.equal(py::str("auto")) ? AlphaRule::search : AlphaRule::lcurve;
  } else {
    search.candidates =
        py::module_::import("numpy").attr("unique")(alpha).cast<std::vector<double>>();
  }
  return search;
}

void read_loss(const py::object& settings, Request& request) {
  constexpr std::array kLosses{"squared_error", "",        "log_loss", "huber",
                               "quantile",      "poisson", "gamma"};
  const std::string name = text_of(settings.attr("loss"));
  request.loss = parse<LossKind>(kLosses, name == "absolute_error" ? "quantile" : name);
  request.quantiles = settings.attr("quantiles").cast<RowVector>();
  request.calibrates = request.calibrates && !request.needs_passes();
}

// `settings` has the estimators' parameters, already checked.
Request read_request(const py::object& settings, const Thresholds& thresholds) {
  const auto word = [&](const char* name) { return text_of(settings.attr(name)); };
  Request request{
      .penalty = parse<Penalty>(kPenalties, word("penalty")),
      .method = parse<Method>(kMethods, word("solver")),
      .fit_intercept = settings.attr("fit_intercept").cast<bool>(),
      .mu = number_in<double>(settings.attr("mu")),
      .stopping = {settings.attr("tol").cast<double>(), settings.attr("max_iter").cast<int>()},
      .has_scorer = !settings.attr("scoring").is_none(),
      .calibrates = settings.attr("probability").cast<bool>(),
      .thresholds = thresholds};
  read_loss(settings, request);
  request.search = read_search(settings, request.penalty);
  if (const auto folds = number_in<double>(settings.attr("cv"))) {
    request.folds = static_cast<Index>(std::min(*folds, 0x1p53));
  }
  if (word("precision") != "auto")
    request.precision = parse<Precision>(kPrecisions, word("precision"));
  request.rescales =
      request.search.rule == AlphaRule::search && settings.attr("rescales").cast<bool>();
  return request;
}

// With what an earlier fit chose, in place of whatever it would choose or calibrate.
Request keeping(Request request, const RowVector& alphas, Index rank, const RowVector& block_scales,
                bool has_discriminant) {
  Search& search = request.search;
  if (search.rule != AlphaRule::radius && search.candidates.size() != 1) {
    search.rule = AlphaRule::candidates;
    search.candidates = {alphas.minCoeff()};
    if (search.is_per_output) search.alpha_of_each = alphas;
  }
  search.rank = search.rank.value_or(std::max(rank, Index{1}));
  request.block_scales = block_scales;
  request.keeps_discriminant = has_discriminant;
  request.calibrates = request.fits_residual_scale = false;
  return request;
}

TrainingData make_training_data(std::shared_ptr<FeatureMap> map, Index rows, Index outputs,
                                double weight, std::optional<Index> held_rows,
                                const Vector& class_weights, const SampleIndex* sample,
                                const Dataset* sampled_rows, const Dataset* all_rows,
                                const SplitArrays& splits, const Dataset* incomplete_rows) {
  const auto given = [](const Dataset* data) { return data ? std::optional(*data) : std::nullopt; };
  TrainingData data{std::move(map),
                    rows,
                    outputs,
                    weight,
                    held_rows,
                    class_weights,
                    sample,
                    given(sampled_rows),
                    given(all_rows),
                    {},
                    given(incomplete_rows)};
  for (const auto& [train, test] : splits) {
    data.given_splits.push_back(
        {to_indices(test), train ? std::optional(to_indices(*train)) : std::nullopt});
  }
  return data;
}

py::tuple precision_names(const Request& request, const Shape& shape, const FeatureMap& map,
                          const RowFacts& facts) {
  const Ladder ladder = precisions_to_try(request, shape, map, facts);
  py::list names;
  for (const Precision precision : ladder.precisions) names.append(name_of(kPrecisions, precision));
  return py::make_tuple(names, name_of(kSteps, ladder.steps));
}

Plan plan_with(const Context& context, const Request& request, const TrainingData& data,
               const std::vector<std::string>& names) {
  std::vector<Precision> precisions(names.size());
  std::ranges::transform(names, precisions.begin(), [](const std::string& name) {
    return parse<Precision>(kPrecisions, name);
  });
  const GilReleased released;
  return make_plan(context, request, data, std::move(precisions));
}

}  // namespace

void bind_plan(py::module_& module) {
  py::class_<Thresholds>(module, "Thresholds")
      .def(py::init())
      .def_readwrite("large_job", &Thresholds::large_job)
      .def_readwrite("cheap_to_diagonalise", &Thresholds::cheap_to_diagonalise)
      .def_readwrite("most_kept_bytes", &Thresholds::most_kept_bytes)
      .def_readwrite("cheap_to_fold", &Thresholds::cheap_to_fold);

  py::class_<Request>(module, "Request")
      .def(py::init(&read_request))
      .def("keeping", &keeping)
      .def_readonly("thresholds", &Request::thresholds)
      .def_readwrite("fits_residual_scale", &Request::fits_residual_scale)
      .def_property_readonly("validates", &Request::validates);

  py::class_<Shape>(module, "Shape")
      .def(py::init<Index, Index, Index, Index>())
      .def_readonly("width", &Shape::width)
      .def_readonly("incomplete_rows", &Shape::incomplete_rows)
      .def_property_readonly("gram_size", &Shape::gram_size);
  module.def("require_feasible", &require_feasible);
  module.def("bytes_to_fit", &bytes_to_fit);
  module.def("bytes_to_mask", &bytes_to_mask);
  module.def("bytes_to_add", &bytes_to_add);
  py::class_<RowFacts>(module, "RowFacts")
      .def(py::init<ColumnStatistics, Index, double, bool, bool>());
  module.attr("MOST_GROUPED_WEIGHTS") = kMostGroupedWeights;
  module.def("precisions_to_try", &precision_names);
  module.def("outgrows_float64", &outgrows_float64);
  module.def("faster_for_stream", [](const Request& request, const Shape& shape,
                                     std::shared_ptr<FeatureMap> map, const RowFacts& facts) {
    require(map != nullptr, "There is no layer.");
    return faster_for_stream(request, shape, std::move(map), facts);
  });
  module.def("are_overlapping_windows", &are_overlapping_windows, WithoutGil());

  // It views the sample and the rows, and so keeps them alive.
  py::class_<TrainingData>(module, "TrainingData")
      .def(py::init(&make_training_data), py::keep_alive<1, 8>(), py::keep_alive<1, 9>(),
           py::keep_alive<1, 10>(), py::keep_alive<1, 12>());
  py::class_<Plan>(module, "Plan").def(py::init(&plan_with));
}

}  // namespace randnet
