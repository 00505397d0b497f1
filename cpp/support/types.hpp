#pragma once

#include <Eigen/Core>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <string>
#include <utility>

#include "kernels/table.hpp"

static_assert(EIGEN_VERSION_AT_LEAST(5, 0, 0), "Eigen 5 is needed");

namespace randnet {

static_assert(std::is_same_v<Index, Eigen::Index>);

using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;
template <class T>
using MatrixOf = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;
template <class T>
using RowMatrixOf = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
template <class T>
using RowVectorOf = Eigen::Matrix<T, 1, Eigen::Dynamic>;
using RowMatrix = RowMatrixOf<double>;
using RowVector = RowVectorOf<double>;
// A writable window on consecutive rows of data.
template <class T>
using RowBlock = Eigen::Ref<RowMatrixOf<T>>;

inline constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }

// Not lrint, whose `long` has 32 bits on Windows.
inline Index nearest_index(double value) { return std::llrint(value); }

// The index-th tile (row, column) of a lower triangle, counted row by row.
inline std::pair<Index, Index> lower_tile(Index index) {
  const auto row = static_cast<Index>((std::sqrt(8.0 * static_cast<double>(index) + 1) - 1) / 2);
  return {row, index - row * (row + 1) / 2};
}

// The Frobenius inner product.
inline double dot(const Matrix& a, const Matrix& b) { return a.cwiseProduct(b).sum(); }

// Bad input; Python sees a ValueError.
inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

}  // namespace randnet
