// The lower triangle of a large square matrix, in tiles that fit the cache. It takes half the
// memory of the square, and so half the time to fill or to read.
#pragma once

#include <algorithm>
#include <functional>
#include <span>

#include "support/buffer.hpp"
#include "support/context.hpp"

namespace randnet {

inline constexpr Index kTileSide = 192;

// Each row of tiles is one column-major matrix, which ends with the whole of its diagonal tile.
template <class T>
class Triangle {
 public:
  Triangle() = default;
  // The entries are not set.
  explicit Triangle(Index size) : size_(size) {
    if (size > 0) data_.resize(offset(tiles() - 1) + side(tiles() - 1) * size);
  }

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] Index tiles() const { return ceil_div(size_, kTileSide); }
  [[nodiscard]] Index side(Index i) const { return std::min(kTileSide, size_ - i * kTileSide); }

  // Tiles (i, j) to (i, j + count - 1).
  auto tile(Index i, Index j, Index count = 1) { return map(data_.data(), i, j, count); }
  [[nodiscard]] auto tile(Index i, Index j, Index count = 1) const {
    return map(data_.data(), i, j, count);
  }

  // The memory of a tile, or none if it lies outside the triangle.
  [[nodiscard]] std::span<const T> memory_of(Index i, Index j) const {
    if (j < 0 || j > i || i >= tiles()) return {};
    return {tile(i, j).data(), static_cast<std::size_t>(tile(i, j).size())};
  }

  // The rows of `matrix` that belong to tile i.
  template <class Dense>
  auto part(Dense& matrix, Index i) const {
    return matrix.middleRows(i * kTileSide, side(i));
  }

  // Calls visit(i, j) on all threads. Diagonal tiles are often less work, and come last.
  void for_each_tile(const Context& context, const std::function<void(Index, Index)>& visit) const {
    const Index below = tiles() * (tiles() - 1) / 2;
    context.parallel_for(below + tiles(), [&](Index index, int) {
      const auto [i, j] = lower_tile(index);
      index < below ? visit(i + 1, j) : visit(index - below, index - below);
    });
  }

 private:
  static Index offset(Index i) { return kTileSide * kTileSide * (i * (i + 1) / 2); }

  template <class Number>
  auto map(Number* data, Index i, Index j, Index count) const {
    const Index cols = std::min(count * kTileSide, size_ - j * kTileSide);
    return MatrixOf<T>::Map(data + offset(i) + side(i) * j * kTileSide, side(i), cols);
  }

  Index size_ = 0;
  Buffer<T> data_;
};

}  // namespace randnet
