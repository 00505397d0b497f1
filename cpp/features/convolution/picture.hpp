// An image as its filters see it: shrunk, scaled, and read in square patches.
#pragma once

#include <vector>

#include "data/rows.hpp"

namespace randnet {

inline constexpr Index kSmallestImage = 5;
inline constexpr Index kMostImageChannels = 64;
inline constexpr Index kMixedInUnit = 4;  // pooled values

class Picture {
 public:
  // A pixel is the mean of shrink x shrink of the image's. Those left over at its end are dropped.
  Picture(Index height, Index width, Index channels, Index shrink, Index side);

  [[nodiscard]] Index inputs() const { return image_height_ * image_width_ * channels_; }
  [[nodiscard]] Index channels() const { return channels_; }
  [[nodiscard]] Index pixels() const { return height_ * width_; }
  // How many places a patch can have.
  [[nodiscard]] Index places_down() const { return height_ - side_ + 1; }
  [[nodiscard]] Index places_across() const { return width_ - side_ + 1; }
  // Where a patch starts among the values, and the offsets of its entries from there.
  [[nodiscard]] Index start(Index top, Index left) const {
    return (top * width_ + left) * channels_;
  }
  [[nodiscard]] const std::vector<Index>& taps() const { return taps_; }

  // One image's values after shrinking, with a row for each pixel.
  [[nodiscard]] RowMatrix values(const Rows& image) const;
  // The variance of the patch at each place.
  [[nodiscard]] RowMatrix variances(const RowMatrix& values) const;

 private:
  Index image_height_, image_width_, channels_, shrink_, side_, height_, width_;
  std::vector<Index> taps_;
};

}  // namespace randnet
