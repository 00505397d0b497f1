#pragma once

#include <Eigen/Core>
#include <limits>
#include <stdexcept>
#include <string>

static_assert(EIGEN_VERSION_AT_LEAST(5, 0, 0), "Eigen 5 is needed for its vectorised tanh");

namespace randnet {

using Eigen::Index;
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

// The Frobenius inner product.
inline double dot(const Matrix& a, const Matrix& b) { return a.cwiseProduct(b).sum(); }

// Bad input; Python sees a ValueError.
inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

}  // namespace randnet
