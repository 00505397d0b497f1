#include "bindings/bindings.hpp"
#include "features/convolution/draws.hpp"
#include "features/convolution/picture.hpp"
#include "features/convolution/series_input.hpp"

namespace randnet {

void bind_convolutions(py::module_& module) {
  module.attr("SHORTEST_SERIES") = kShortestSeries;
  module.attr("LONGEST_SERIES") = kLongestSeries;
  module.attr("LARGEST_LEVEL") = kLargestLevel;
  module.attr("SMALLEST_IMAGE") = kSmallestImage;
  module.attr("MOST_IMAGE_CHANNELS") = kMostImageChannels;
  module.attr("IMAGE_UNITS") = kImageUnits;
  module.def("series_units", &series_units);
  module.def("draw_series_layer", &draw_series_layer, WithoutGil());
  module.def("draw_image_layer", &draw_image_layer, WithoutGil());
}

}  // namespace randnet
