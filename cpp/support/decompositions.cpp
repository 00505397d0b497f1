#include "support/decompositions.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "support/blas.hpp"

namespace randnet {
namespace {

// LAPACK can loop forever on a NaN.
void require_finite(const Matrix& a) {
  require(a.allFinite(), "The computation overflowed; rescale X, y or sample_weight towards 1.");
}

bool is_safe_to_square(double peak) { return 1e-100 < peak && peak < 1e100; }

// Runs call(work, size) once to ask for the workspace and once to compute.
void with_workspace(const std::function<void(double*, const int*)>& call) {
  double size = 0;
  call(&size, BlasInt(-1));
  Vector work(std::max(static_cast<Index>(size), Index{1}));
  call(work.data(), BlasInt(work.size()));
}

Svd decompose(const Context& context, const Matrix& a, bool with_vectors) {
  require_finite(a);
  const Index rank = std::min(a.rows(), a.cols());
  const Index kept = with_vectors ? rank : 0;
  Svd result{Matrix(a.rows(), kept), Vector(rank), Matrix(kept, a.cols())};
  if (rank > 0) {
    const BlasInt rows(a.rows());
    const BlasInt cols(a.cols());
    const BlasInt right_rows(std::max(kept, Index{1}));
    [[maybe_unused]] const BlasInt workspace_fits(4 * kept * kept + 7 * rank);
    const char* job = with_vectors ? "S" : "N";
    std::vector<int> integer_work(8 * rank);
    int info = 0;
    Matrix copy = a;
    context.with_blas_threads(rank, [&] {
      with_workspace([&](double* work, const int* size) {
        blas<double>().gesdd(job, rows, cols, copy.data(), rows, result.values.data(),
                             result.left.data(), rows, result.right.data(), right_rows, work, size,
                             integer_work.data(), &info);
      });
    });
    if (info != 0) {  // divide and conquer failed; QR iteration is slower and surer
      copy = a;
      with_workspace([&](double* work, const int* size) {
        blas<double>().gesvd(job, job, rows, cols, copy.data(), rows, result.values.data(),
                             result.left.data(), rows, result.right.data(), right_rows, work, size,
                             &info);
      });
    }
    if (info != 0) throw std::runtime_error("LAPACK's singular value decomposition failed.");
  }
  result.right.transposeInPlace();
  return result;
}

// Ascending eigenvalues; job "V" leaves the eigenvectors in `a`.
Vector syevd(const Context& context, const char* job, Matrix& a) {
  require_finite(a);
  const Index size = a.rows();
  Vector values(size);
  if (size == 0) return values;
  [[maybe_unused]] const BlasInt workspace_fits(2 * size * size + 6 * size + 1);
  std::vector<int> integer_work(5 * size + 3);
  int info = 0;
  context.with_blas_threads(size, [&] {
    with_workspace([&](double* work, const int* work_size) {
      blas<double>().syevd(job, "L", BlasInt(size), a.data(), BlasInt(size), values.data(), work,
                           work_size, integer_work.data(), BlasInt(5 * size + 3), &info);
    });
  });
  if (info != 0) throw std::runtime_error("LAPACK's symmetric eigensolver failed.");
  return values;
}

// A large matrix's Gram matrix is several times quicker to decompose, but squares its condition
// number. So this gives nothing unless that leaves every value about ten digits.
std::optional<Svd> decompose_by_gram(const Context& context, const Matrix& a, bool with_vectors) {
  const double peak = std::min(a.rows(), a.cols()) < 128 ? 0 : a.cwiseAbs().maxCoeff();
  if (!is_safe_to_square(peak)) return std::nullopt;
  const bool is_tall = a.rows() >= a.cols();
  const View<const double> tall = is_tall ? View<const double>(a) : a.transpose();
  Matrix vectors = gram(context, tall);
  const Vector squares = syevd(context, with_vectors ? "V" : "N", vectors).reverse();
  if (squares.tail(1)[0] < 1e-6 * squares[0]) return std::nullopt;
  Svd parts{{}, squares.cwiseSqrt(), {}};
  if (!with_vectors) return parts;
  parts.right = vectors.rowwise().reverse();
  parts.left =
      multiply(context, tall, Matrix(parts.right * parts.values.cwiseInverse().asDiagonal()));
  if (!is_tall) parts.left.swap(parts.right);
  return parts;
}

// The directions of `vectors` whose squared length exceeds `least`, at unit length.
Matrix whiten(const Context& context, const Matrix& vectors, double least) {
  const Eigenpairs pairs = eigenpairs(context, gram(context, vectors));
  const Index kept = (pairs.values.array() > least).count();
  const Matrix rotation = pairs.vectors.leftCols(kept) *
                          pairs.values.head(kept).cwiseSqrt().cwiseInverse().asDiagonal();
  return multiply(context, vectors, rotation);
}

}  // namespace

Eigenpairs eigenpairs(const Context& context, Matrix symmetric) {
  const Vector values = syevd(context, "V", symmetric);
  symmetric.rowwise().reverseInPlace();
  return {values.reverse(), std::move(symmetric)};
}

double largest_eigenvalue(const Context& context, Matrix symmetric) {
  return symmetric.size() == 0 ? 0 : syevd(context, "N", symmetric).maxCoeff();
}

Svd svd(const Context& context, const Matrix& a) {
  std::optional<Svd> quick = decompose_by_gram(context, a, true);
  return quick ? std::move(*quick) : decompose(context, a, true);
}

Vector singular_values(const Context& context, const Matrix& a) {
  const std::optional<Svd> quick = decompose_by_gram(context, a, false);
  return quick ? quick->values : decompose(context, a, false).values;
}

Vector rough_singular_values(const Context& context, const Matrix& a) {
  const View<const double> view(a);
  Matrix squared = gram(context, a.rows() >= a.cols() ? view : view.transposed());
  const Eigen::ArrayXd squares = syevd(context, "N", squared).reverse();
  return squares.size() == 0 ? Vector() : (squares > 1e-14 * squares[0]).select(squares.sqrt(), 0);
}

double spectral_norm(const Context& context, const Matrix& a) {
  const double peak = a.size() == 0 ? 0 : a.cwiseAbs().maxCoeff();
  if (peak == 0) return 0;
  if (is_safe_to_square(peak)) return rough_singular_values(context, a)[0];
  return peak * rough_singular_values(context, a / peak)[0];
}

Index numerical_rank(const Vector& values, Index rows, Index cols) {
  if (values.size() == 0) return 0;
  const double least = values[0] * kEpsilon * static_cast<double>(std::max(rows, cols));
  return (values.array() > least).count();
}

Matrix orthonormalize(const Context& context, Matrix vectors, const Matrix& basis) {
  const auto project_out = [&] {
    if (basis.cols() == 0) return;
    gemm<double>(context, vectors, basis, multiply(context, basis.transpose(), vectors), -1, 1);
  };
  project_out();
  for (auto column : vectors.colwise()) column.stableNormalize();
  vectors = whiten(context, vectors, 1e-12);
  // Once leaves errors of eps times the squared condition number; twice is enough.
  project_out();
  return whiten(context, vectors, 1e-2);
}

void update_triangular_factor(const Context& context, Matrix& factor, Matrix rows) {
  require_finite(rows);
  const BlasInt size(factor.rows());
  Matrix reflectors(std::min(factor.rows(), Index{48}), factor.rows());
  Matrix work(reflectors.rows(), reflectors.cols());
  const BlasInt panel(reflectors.rows());
  int info = 0;
  context.with_blas_threads(factor.rows(), [&] {
    blas<double>().tpqrt(BlasInt(rows.rows()), size, BlasInt(0), panel, factor.data(), size,
                         rows.data(), BlasInt(rows.rows()), reflectors.data(), panel, work.data(),
                         &info);
  });
  if (info != 0) throw std::runtime_error("LAPACK's QR factorisation failed.");
}

}  // namespace randnet
