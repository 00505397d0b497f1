#include "bindings/bindings.hpp"

namespace randnet {

void bind_rivals(py::module_ /*module*/) {}

}  // namespace randnet
