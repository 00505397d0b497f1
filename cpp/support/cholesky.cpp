#include "support/cholesky.hpp"

#include <algorithm>

#include "support/blas.hpp"

namespace randnet {
namespace {

constexpr Index kPanelWidth = 192;
constexpr Index kSolvedRows = 512;

// Solves with the lower triangle at the top of `panel`, in place, on a column-major `target`.
template <class T>
void trsm(const char* side, const char* transpose, const MatrixOf<T>& panel, T* target, Index rows,
          Index cols, Index stride) {
  const T one = 1;
  blas<T>().trsm(side, "L", transpose, "N", BlasInt(rows), BlasInt(cols), &one, panel.data(),
                 BlasInt(panel.rows()), target, BlasInt(stride));
}

}  // namespace

template <class T>
std::optional<Cholesky<T>> Cholesky<T>::factor(const Context& context, const Matrix& symmetric,
                                               double shift) {
  const Index size = symmetric.rows();
  Cholesky result;
  result.scaling_ = (symmetric.diagonal().array() + shift).rsqrt();
  if (!result.scaling_.allFinite()) return std::nullopt;
  const Vector& scaling = result.scaling_;
  result.panels_.resize(ceil_div(size, kPanelWidth));
  context.parallel_for(std::ssize(result.panels_), [&](Index index, int) {
    const Index first = index * kPanelWidth;
    MatrixOf<T>& panel = result.panels_[index];
    panel.resize(size - first, std::min(kPanelWidth, size - first));
    for (Index j = 0; j < panel.cols(); ++j) {
      const auto column = symmetric.col(first + j).tail(panel.rows());
      panel.col(j) =
          (column.cwiseProduct(scaling.tail(panel.rows())) * scaling[first + j]).template cast<T>();
      panel(j, j) = 1;
    }
  });
  for (Index step = 0; step < std::ssize(result.panels_); ++step) {
    if (!result.eliminate(context, step)) return std::nullopt;
  }
  return result;
}

template <class T>
bool Cholesky<T>::eliminate(const Context& context, Index step) {
  MatrixOf<T>& panel = panels_[step];
  const Index width = panel.cols();
  const Index below = panel.rows() - width;
  int info = 0;
  blas<T>().potrf("L", BlasInt(width), panel.data(), BlasInt(panel.rows()), &info);
  if (info != 0 || !panel.diagonal().allFinite()) return false;
  least_pivot_ = std::min<double>(least_pivot_, panel.diagonal().cwiseAbs2().minCoeff());
  // L21 = A21 L11^-T
  context.parallel_for(ceil_div(below, kSolvedRows), [&](Index part, int) {
    const Index first = part * kSolvedRows;
    trsm<T>("R", "T", panel, panel.data() + width + first, std::min(kSolvedRows, below - first),
            width, panel.rows());
  });
  // A22 -= L21 L21'
  context.parallel_for(std::ssize(panels_) - step - 1, [&](Index offset, int) {
    MatrixOf<T>& later = panels_[step + 1 + offset];
    const auto rows = panel.bottomRows(later.rows());
    gemm<T>(later, rows, rows.topRows(later.cols()).transpose(), -1, 1);
  });
  return true;
}

template <class T>
Matrix Cholesky<T>::solve(const Context& context, const Matrix& right_sides) const {
  const Matrix scaled = scaling_.asDiagonal() * right_sides;
  const Vector peaks = scaled.cwiseAbs().colwise().maxCoeff().cwiseMax(1e-300).transpose();
  MatrixOf<T> x = (scaled * peaks.cwiseInverse().asDiagonal()).template cast<T>();
  const Index size = x.rows();
  for (const MatrixOf<T>& panel : panels_) {
    const Index below = panel.rows() - panel.cols();
    auto part = x.middleRows(size - panel.rows(), panel.cols());
    trsm<T>("L", "N", panel, part.data(), part.rows(), part.cols(), size);
    if (below > 0) gemm<T>(context, x.bottomRows(below), panel.bottomRows(below), part, -1, 1);
  }
  for (auto panel = panels_.rbegin(); panel != panels_.rend(); ++panel) {
    const Index below = panel->rows() - panel->cols();
    auto part = x.middleRows(size - panel->rows(), panel->cols());
    if (below > 0) {
      gemm<T>(context, part, panel->bottomRows(below).transpose(), x.bottomRows(below), -1, 1);
    }
    trsm<T>("L", "T", *panel, part.data(), part.rows(), part.cols(), size);
  }
  return scaling_.asDiagonal() * x.template cast<double>() * peaks.asDiagonal();
}

template class Cholesky<float>;
template class Cholesky<double>;

}  // namespace randnet
