#include "features/convolution/picture.hpp"

#include <algorithm>

namespace randnet {

Picture::Picture(Index height, Index width, Index channels, Index shrink, Index side)
    : image_height_(height),
      image_width_(width),
      channels_(channels),
      shrink_(shrink),
      side_(side),
      height_(height / shrink),
      width_(width / shrink) {
  constexpr Index kLongestSide = Index{1} << 24, kLargestPatch = 64;
  require(std::max(height, width) <= kLongestSide && channels <= kMostImageChannels &&
              side <= std::min({height_, width_, kLargestPatch}),
          "The images are too large, or smaller than their patches.");
  for (Index row = 0; row < side; ++row) {
    for (Index entry = 0; entry < side * channels; ++entry) taps_.push_back(start(row, 0) + entry);
  }
}

RowMatrix Picture::values(const Rows& image) const {
  if (shrink_ == 1) {
    RowMatrix full = image.read();
    full.resize(pixels(), channels_);  // which keeps the values
    return full;
  }
  RowMatrix sums = RowMatrix::Zero(pixels(), channels_);
  const Index length = image_width_ * channels_;
  for (Index row = 0; row < height_ * shrink_; ++row) {
    const RowMatrix line = image.columns(row * length, length).read();
    const double* source = line.data();
    for (Index col = 0; col < width_; ++col) {
      double* sum = &sums(row / shrink_ * width_ + col, 0);
      for (Index step = 0; step < shrink_; ++step) {
        for (Index channel = 0; channel < channels_; ++channel) sum[channel] += *source++;
      }
    }
  }
  return sums / static_cast<double>(shrink_ * shrink_);
}

RowMatrix Picture::variances(const RowMatrix& values) const {
  const auto patch_means = [&](RowMatrix plane) -> RowMatrix {
    if (channels_ > 1) plane = plane.rowwise().sum().eval();
    plane.resize(height_, width_);
    RowMatrix down = plane.topRows(places_down());
    for (Index k = 1; k < side_; ++k) down += plane.middleRows(k, places_down());
    RowMatrix both = down.leftCols(places_across());
    for (Index k = 1; k < side_; ++k) both += down.middleCols(k, places_across());
    return both * (1 / static_cast<double>(taps_.size()));
  };
  return (patch_means(values.cwiseAbs2()) - patch_means(values).cwiseAbs2()).cwiseMax(0);
}

}  // namespace randnet
