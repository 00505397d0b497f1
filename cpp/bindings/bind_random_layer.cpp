#include "bindings/bindings.hpp"
#include "features/hadamard_projection.hpp"
#include "features/outliers.hpp"
#include "features/projected_map.hpp"
#include "features/random_layer.hpp"
#include "kernels/normal_tail.hpp"

namespace randnet {
namespace {

constexpr std::array kDraws{"gaussian", "uniform", "sparse", "orthogonal",
                            "hadamard", "pairs",   "given"};
constexpr std::array kScalings{"auto", "standard", "global", "mixed", "minmax", "None"};

// `layer` has RandomLayer's parameters, already checked. `weights` is a draw's name, or an array.
// The caller puts a user's own activation or biases in afterwards.
py::tuple draw_for(const Context& context, const py::object& layer, const py::object& weights,
                   Index units, std::uint64_t seed, Index turn, const ColumnStatistics& inputs,
                   const Dataset* sample) {
  const bool is_given = !py::isinstance<py::str>(weights);
  const py::object activation = layer.attr("activation");
  const auto image = layer.attr("image_shape").cast<std::optional<std::pair<Index, Index>>>();
  const RandomLayerOptions options{
      seed,
      turn,
      units,
      py::isinstance<py::str>(activation) ? parse<Activation>(kActivations, text_of(activation))
                                          : Activation::tanh,
      is_given ? WeightDraw::given : parse<WeightDraw>(kDraws, text_of(weights)),
      is_given ? weights.cast<RowMatrix>() : RowMatrix(),
      number_in<double>(layer.attr("weight_scale")),
      layer.attr("_draws_bias").cast<bool>(),
      parse<ScalingRule>(kScalings, text_of(layer.attr("input_scaling"))),
      layer.attr("direct_link").cast<bool>(),
      image ? std::optional(ImageShape{image->first, image->second}) : std::nullopt};
  RandomLayer drawn;
  {
    const GilReleased released;
    drawn = draw_random_layer(context, options, inputs, sample);
  }
  const char* scaling =
      drawn.scaling == ScalingRule::none ? nullptr : name_of(kScalings, drawn.scaling);
  return py::make_tuple(drawn.map, drawn.weight_scale, scaling, drawn.row_length, drawn.spread);
}

}  // namespace

void bind_random_layer(py::module_& module) {
  module.attr("ACTIVATIONS") = py::tuple(py::cast(kActivations));
  module.attr("NORMAL_TAIL") = py::make_tuple(kTailKnee, NormalTail<double>::kEnd,
                                              std::to_array(NormalTail<double>::kTerms));
  module.def("rows_for_pairs", &rows_for_pairs, WithoutGil());
  module.def("automatic_units", &automatic_units);
  module.def("bytes_to_draw", [](const std::string& draw, Index inputs, Index units, Index rows) {
    return bytes_to_draw(parse<WeightDraw>(kDraws, draw), inputs, units, rows);
  });
  module.def("is_too_large_to_store", &is_too_large_to_store);
  module.def("suspect_columns", &suspect_columns);
  module.def("draw_random_layer", &draw_for);
  module.def("scaled_length", &scaled_length);
  module.def("hadamard_weights", &hadamard_weights, WithoutGil());
}

}  // namespace randnet
