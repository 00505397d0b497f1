// The Cholesky factor of a matrix that gains and loses a row and column at a time, each in O(k^2).
#pragma once

#include <algorithm>
#include <cmath>

#include "support/types.hpp"

namespace randnet {

class ActiveFactor {
 public:
  explicit ActiveFactor(Index capacity) : upper_(capacity, capacity) {}

  // Borders the matrix with `column` and `diagonal`, unless the pivot would not exceed `least`.
  bool append(Vector column, double diagonal, double least) {
    if (size_ == upper_.cols()) return false;
    solve_lower(column);
    const double pivot = diagonal - column.squaredNorm();
    if (!(pivot > least)) return false;
    upper_.col(size_).head(size_) = column;
    upper_(size_, size_) = std::sqrt(pivot);
    ++size_;
    return true;
  }

  // Later columns move left, and Givens rotations clear what that puts below the diagonal.
  void remove(Index position) {
    --size_;
    Vector cosines(size_), sines(size_);
    for (Index j = position; j < size_; ++j) {
      auto column = upper_.col(j);
      column.head(j + 2) = upper_.col(j + 1).head(j + 2);
      for (Index i = position; i < j; ++i) {
        const double above = column[i];
        column[i] = cosines[i] * above + sines[i] * column[i + 1];
        column[i + 1] = cosines[i] * column[i + 1] - sines[i] * above;
      }
      const double length = std::sqrt(column[j] * column[j] + column[j + 1] * column[j + 1]);
      cosines[j] = column[j] / length;
      sines[j] = column[j + 1] / length;
      column[j] = length;
    }
  }

  [[nodiscard]] Vector solve(Vector x) const {
    solve_lower(x);
    for (Index j = size_ - 1; j >= 0; --j) {
      x[j] /= upper_(j, j);
      x.head(j) -= x[j] * upper_.col(j).head(j);
    }
    return x;
  }

 private:
  void solve_lower(Vector& x) const {
    for (Index j = 0; j < size_; ++j) {
      x[j] = (x[j] - upper_.col(j).head(j).dot(x.head(j))) / upper_(j, j);
    }
  }

  Matrix upper_;
  Index size_ = 0;
};

}  // namespace randnet
