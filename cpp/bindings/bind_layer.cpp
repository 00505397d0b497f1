#include "bindings/bindings.hpp"
#include "layer/draw.hpp"
#include "layer/features.hpp"

namespace randnet {
namespace {

constexpr std::array kActivations{"tanh", "sigmoid", "relu", "sin"};
constexpr std::array kPrecisions{"float64", "float32", "int16", "int8"};
constexpr std::array kDistributions{"gaussian", "uniform", "sparse"};

std::shared_ptr<PackedLayer> make_layer(RowVector offset, RowVector scale,
                                        const Eigen::Ref<const RowMatrix>& given, RowMatrix signs,
                                        RowVector bias, const std::string& activation,
                                        bool direct_link) {
  RowMatrix weights = large_matrix(given.rows(), given.cols());
  weights = given;
  return std::make_shared<PackedLayer>(
      Layer{std::move(offset), std::move(scale), std::move(weights), std::move(signs),
            std::move(bias), parse<Activation>(kActivations, activation), direct_link});
}

template <class T>
RowMatrixOf<T> transform_as(const Features& features, const Context& context, const Rows& x) {
  RowMatrixOf<T> out(x.rows(), features.width());
  features.transform<T>(context, x, out);
  return out;
}

void bind_draws(py::module_& module) {
  py::class_<Draw>(module, "Draw")
      .def(py::init([](std::uint64_t seed, Index inputs, Index units, double scale,
                       std::optional<std::pair<Index, Index>> image) {
             require(inputs > 0 && units > 0, "A layer needs at least one input and one unit.");
             Draw draw{seed, inputs, units, scale, std::nullopt};
             if (image) draw.image = {image->first, image->second};
             return draw;
           }),
           "seed"_a, "inputs"_a, "units"_a, "scale"_a, "image"_a = py::none())
      .def(
          "independent",
          [](const Draw& draw, const Context& context, const std::string& distribution) {
            return draw_independent(context, draw,
                                    parse<Distribution>(kDistributions, distribution));
          },
          WithoutGil())
      .def(
          "orthogonal",
          [](const Draw& draw, const Context& context) { return draw_orthogonal(context, draw); },
          WithoutGil())
      .def("hadamard", &draw_hadamard, WithoutGil())
      .def("bias",
           [](const Draw& draw, const std::string& activation, double spread) {
             return draw_bias(draw, parse<Activation>(kActivations, activation), spread);
           })
      .def(
          "pairs",
          [](const Draw& draw, const Context& context, const RowMatrix& rows,
             const std::vector<Index>& groups) {
            PairedUnits units = draw_pairs(context, draw, rows, groups);
            return std::pair(std::move(units.weights), std::move(units.bias));
          },
          WithoutGil());
}

}  // namespace

void bind_layer(py::module_& module) {
  py::class_<PackedLayer, std::shared_ptr<PackedLayer>>(module, "Layer")
      .def(py::init(&make_layer), "offset"_a, "scale"_a, "weights"_a, "signs"_a, "bias"_a,
           "activation"_a, "direct_link"_a)
      .def_readonly("offset", &Layer::offset)
      .def_readonly("scale", &Layer::scale)
      .def_readonly("weights", &Layer::weights)
      .def_readonly("signs", &Layer::signs)
      .def_readonly("bias", &Layer::bias)
      .def_property_readonly(
          "activation",
          [](const PackedLayer& layer) { return kActivations[static_cast<int>(layer.activation)]; })
      .def_readonly("direct_link", &Layer::direct_link)
      .def_property_readonly("width", &Layer::width)
      .def("dense_weights", &Layer::dense_weights, WithoutGil());

  py::class_<Features>(module, "Features")
      .def(py::init([](std::shared_ptr<PackedLayer> layer, const std::string& precision) {
             return Features(std::move(layer), parse<Precision>(kPrecisions, precision));
           }),
           "source"_a.none(false), "precision"_a)
      .def(py::init([](Index width, const std::string& precision) {
             return Features(width, parse<Precision>(kPrecisions, precision));
           }),
           "source"_a, "precision"_a)
      .def_property_readonly("layer",
                             [](const Features& features) {
                               return std::const_pointer_cast<PackedLayer>(features.layer());
                             })
      .def_property_readonly("width", &Features::width)
      .def_property_readonly("precision",
                             [](const Features& features) {
                               return kPrecisions[static_cast<int>(features.precision())];
                             })
      .def("transform", &transform_as<double>, WithoutGil())
      .def("transform_single", &transform_as<float>, WithoutGil());
  bind_draws(module);
}

}  // namespace randnet
