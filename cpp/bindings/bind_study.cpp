#include "bindings/bindings.hpp"

namespace randnet {

void bind_study(py::module_ /*module*/) {}

}  // namespace randnet
