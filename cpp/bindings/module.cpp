#include "bindings/bindings.hpp"

// The core does not rely on the GIL, which it releases while it computes.
PYBIND11_MODULE(_core, module, pybind11::mod_gil_not_used()) {
  randnet::bind_support(module);
  randnet::bind_data(module);
  randnet::bind_sample(module);
  randnet::bind_features(module);
  randnet::bind_random_layer(module);
  randnet::bind_table_layer(module);
  randnet::bind_convolutions(module);
  randnet::bind_moments(module);
  randnet::bind_losses(module);
  randnet::bind_plan(module);
  randnet::bind_readout(module);
  randnet::forecast::bind_module(module.def_submodule("forecast"));
  randnet::equations::bind_module(module.def_submodule("equations"));
  randnet::bind_rivals(module.def_submodule("rivals"));
  randnet::bind_study(module.def_submodule("study"));
  randnet::bind_units(module);
}
