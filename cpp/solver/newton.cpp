#include "solver/newton.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "support/decompositions.hpp"

namespace randnet {
namespace {

using Array = Eigen::ArrayXd;

// In units where alpha / 2 = 1 and the largest eigenvalue is 1.
struct Scaled {
  Array g;
  Matrix cross;
  double total_squares;
};

// An iterate S = V diag(s) V', with s optimal for V. Everything with q columns is in the basis V,
// active directions first.
struct Point {
  Matrix directions;  // V
  Vector s;
  Matrix cross;     // C V
  Matrix residual;  // Z = R V = cross / (g s + 1)
  Index active = 0;
  double value = 0;  // f, plus the constant that leaves a sum of positive terms
};

// The s >= 0 at which ||c / (g s + 1)|| = 1, or 0 if it is shorter already. As in trust-region
// methods, the reciprocal of the norm is concave and nearly linear, so Newton's method needs no
// safeguard: after one step it climbs to the root.
double best_scale(const Array& g, const Array& squares, double guess) {
  if (squares.sum() <= 1) return 0;
  double s = std::max(guess, 0.0);
  for (int step = 0; step < 100; ++step) {
    const auto [norm2, slope] = vector_kernels().damped_sums(g.data(), squares.data(), g.size(), s);
    const double excess = std::sqrt(norm2) - 1;
    s = std::max(s + norm2 * excess / slope, 0.0);
    if (std::abs(excess) < 1e-9) break;  // so that step left about 1e-18
  }
  return s;
}

// On all threads if the matrix is large enough to repay them.
template <class Columns, class Visit>
void for_columns(const Context& context, const Columns& columns, const Visit& visit) {
  const Index step = std::max(Index{50'000} / std::max(columns.rows(), Index{1}), Index{1});
  context.parallel_for(ceil_div(columns.cols(), step), [&](Index index, int) {
    for (Index j = index * step; j < std::min((index + 1) * step, columns.cols()); ++j) visit(j);
  });
}

void sort_directions(Point& point) {
  std::vector<Index> order(point.s.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return point.s[a] > point.s[b]; });
  point.active = (point.s.array() > 0).count();
  if (std::is_sorted(order.begin(), order.end())) return;
  point.s = Vector(point.s(order));
  point.directions = Matrix(point.directions(Eigen::placeholders::all, order));
  point.cross = Matrix(point.cross(Eigen::placeholders::all, order));
}

Point evaluate(const Context& context, const Scaled& problem, Matrix directions, Vector guess) {
  Point point{std::move(directions), std::move(guess), {}, {}};
  point.cross = multiply(context, problem.cross, point.directions);
  const Index outputs = point.s.size();
  const auto solve_scales = [&](Index first) {
    for_columns(context, point.cross.rightCols(outputs - first), [&](Index k) {
      const Index j = first + k;
      point.s[j] = best_scale(problem.g, point.cross.col(j).array().square(), point.s[j]);
    });
    sort_directions(point);
  };
  solve_scales(0);
  // The basis of the null space is free. Its principal axes expose any direction to revive.
  if (const Index inactive = outputs - point.active; inactive > 1) {
    const Matrix axes = eigenpairs(context, gram(context, point.cross.rightCols(inactive))).vectors;
    point.directions.rightCols(inactive) =
        multiply(context, point.directions.rightCols(inactive), axes);
    point.cross.rightCols(inactive) = multiply(context, point.cross.rightCols(inactive), axes);
    solve_scales(point.active);
  }
  point.residual.resizeLike(point.cross);
  point.value = point.s.sum();
  for (Index j = 0; j < outputs; ++j) {
    point.residual.col(j) = point.cross.col(j).array() / (problem.g * point.s[j] + 1);
    point.value += (point.cross.col(j).array() * point.residual.col(j).array() / problem.g).sum();
  }
  return point;
}

bool is_large(const Scaled& problem) { return problem.cross.cols() > 128; }

// An upper bound on the relative duality gap: ||W||_* is at most the sum of its columns' norms,
// which here is the sum of s.
double gap_at(const Context& context, const Scaled& problem, const Point& point,
              const Matrix& residual_gram, const Matrix& descent, double tolerance) {
  const double norm = point.s.sum();
  const double fit = point.cross.cwiseProduct(point.residual).colwise().sum().dot(point.s);
  const double loss = std::max(problem.total_squares - fit - norm, 0.0);
  const auto gap_for = [&](double largest_pull) {
    const double excess = 1 - 1 / std::sqrt(std::max(largest_pull, 1.0));
    return excess == 0 ? 0 : excess * (excess * loss + 2 * norm) / (loss + 2 * norm);
  };
  if (is_large(problem) && point.active > 0) {  // bounds on the eigenvalue usually settle it
    const double upper = gap_for(residual_gram.diagonal().maxCoeff() + descent.norm());
    const auto among_active = descent.topLeftCorner(point.active, point.active);
    if (upper <= tolerance || gap_for(1 + among_active.maxCoeff()) > tolerance) return upper;
  }
  return gap_for(largest_eigenvalue(context, residual_gram));
}

// The symmetric q x q matrix with these leading columns, and zero among the inactive directions.
Matrix symmetric_from(const Matrix& columns) {
  const Index active = columns.cols();
  const Index inactive = columns.rows() - active;
  Matrix full = Matrix::Zero(columns.rows(), columns.rows());
  full.leftCols(active) = columns;
  full.topRightCorner(active, inactive) = columns.bottomRows(inactive).transpose();
  return full;
}

// The Newton step among matrices of S's rank, by conjugate gradients with a diagonal
// preconditioner. The Hessian takes X to N + N', with N = Z' ((Z X) * g / (g s + 1)).
// `manifold_curvature` adds the curvature of the fixed-rank manifold, and damping that fades with
// the gradient. The products are in type T, and the gradient need shrink only to the share `wanted`
// of itself.
template <class T>
Matrix newton_step(const Context& context, const Scaled& problem, const Point& point,
                   const Matrix& descent, const Vector& slack, double wanted) {
  const MatrixOf<T> z = point.residual.cast<T>();
  const Index active = point.active;
  const Index outputs = z.cols();
  const Index inactive = outputs - active;
  MatrixOf<T> stiffness(z.rows(), outputs);
  for_columns(context, z, [&](Index j) {
    stiffness.col(j) = (problem.g / (problem.g * point.s[j] + 1)).cast<T>();
  });
  const Vector tension = slack + descent.colwise().norm().transpose();
  const Matrix manifold_curvature = Matrix::NullaryExpr(outputs, active, [&](Index i, Index j) {
    return (tension[i] + tension[j]) / (point.s[i] + point.s[j]);
  });
  MatrixOf<T> moved = z.cwiseAbs2();
  MatrixOf<T> image(outputs, active);
  // The leading columns of a'b + b'a.
  const auto both_ways = [&](const MatrixOf<T>& a, const MatrixOf<T>& b) -> Matrix {
    gemm<T>(context, image, a.transpose(), b.leftCols(active));
    image.topRows(active) += MatrixOf<T>(image.topRows(active).transpose());
    gemm<T>(context, image.bottomRows(inactive), b.rightCols(inactive).transpose(),
            a.leftCols(active), 1, 1);
    return image.template cast<double>();
  };
  const Matrix diagonal = both_ways(moved, stiffness) + manifold_curvature;

  // The unknown is held as its leading columns, which keeps a low-rank step cheap.
  const auto hessian = [&](const Matrix& x) -> Matrix {
    const MatrixOf<T>& narrowed = x.cast<T>();
    gemm<T>(context, moved.leftCols(active), z, narrowed);
    gemm<T>(context, moved.rightCols(inactive), z.leftCols(active),
            narrowed.bottomRows(inactive).transpose());
    for_columns(context, z, [&](Index j) { moved.col(j).array() *= stiffness.col(j).array(); });
    return both_ways(z, moved) + manifold_curvature.cwiseProduct(x);
  };
  const auto inner = [&](const Matrix& a, const Matrix& b) {
    return dot(a, b) + a.bottomRows(inactive).cwiseProduct(b.bottomRows(inactive)).sum();
  };

  Matrix step = Matrix::Zero(outputs, active);
  Matrix residual = descent.leftCols(active);
  Matrix direction = residual.cwiseQuotient(diagonal);
  double size = inner(residual, direction);
  const double enough =
      size * std::clamp(std::max(residual.cwiseAbs2().maxCoeff(), wanted * wanted), 1e-8, 1e-2);
  for (int iteration = 0; iteration < 50 && size > enough; ++iteration) {
    const Matrix hessian_product = hessian(direction);
    const double curvature = inner(direction, hessian_product);
    if (!(curvature > 0)) break;
    step += size / curvature * direction;
    residual -= size / curvature * hessian_product;
    const Matrix preconditioned = residual.cwiseQuotient(diagonal);
    const double previous = std::exchange(size, inner(residual, preconditioned));
    direction = preconditioned + size / previous * direction;
  }
  return symmetric_from(step);
}

// Moves to the eigenvectors of S + step, halving the step until f does not rise.
bool line_search(const Context& context, const Scaled& problem, Point& point, Matrix step) {
  for (int halvings = 0; halvings < 25; ++halvings, step /= 2) {
    Eigenpairs moved = eigenpairs(context, step + Matrix(point.s.asDiagonal()));
    Point trial = evaluate(context, problem, multiply(context, point.directions, moved.vectors),
                           std::move(moved.values));
    if (trial.value <= point.value * (1 + 1e-13)) {
      point = std::move(trial);
      return true;
    }
  }
  return false;
}

// The principal output directions of a ridge fit of about the right strength.
Matrix first_directions(const Context& context, const Scaled& problem) {
  const double ridge = std::sqrt(problem.g.mean()) / spectral_norm(context, problem.cross);
  const Matrix whitened = problem.cross.array().colwise() / (problem.g + ridge).sqrt();
  return eigenpairs(context, gram(context, whitened)).vectors;
}

Point minimise(const Context& context, const Scaled& problem, const NewtonOptions& options,
               const Matrix& start, std::vector<double>& gaps) {
  const Index outputs = problem.cross.cols();
  const bool warm = start.rows() == outputs && start.cols() == outputs;
  Point point = evaluate(context, problem, warm ? start : first_directions(context, problem),
                         Vector::Zero(outputs));
  double previous_slope = kInfinity;
  bool in_floats = is_large(problem);
  while (true) {
    const Matrix residual_gram = gram(context, point.residual);
    const Index inactive = outputs - point.active;
    Matrix descent = residual_gram;  // minus the gradient; exact scales leave its diagonal zero
    descent.diagonal().setZero();
    descent.bottomRightCorner(inactive, inactive).setZero();
    const double slope = descent.cwiseAbs().maxCoeff();
    gaps.push_back(
        gap_at(context, problem, point, residual_gram, descent, options.stopping.tolerance));

    const bool is_short = gaps.back() > options.stopping.tolerance;
    const bool is_far = slope > 1e-8 && (is_short || gaps.back() > 1e-12);
    const bool improvable = slope > 1e-13 && (is_far || slope < previous_slope / 2);
    const bool wanted = options.polish || is_short;
    if (!improvable || !wanted || std::ssize(gaps) >= options.stopping.max_iterations) break;
    previous_slope = slope;
    const Vector slack = (1 - residual_gram.diagonal().array()).max(0);
    // A step needs few digits, for as long as the gap keeps falling.
    in_floats =
        in_floats && point.s[0] < 1e9 && (gaps.size() < 4 || gaps.back() < gaps.end()[-4] / 4);
    const double share = is_large(problem) ? 0.05 * options.stopping.tolerance / gaps.back() : 0;
    const Matrix step = in_floats
                            ? newton_step<float>(context, problem, point, descent, slack, share)
                            : newton_step<double>(context, problem, point, descent, slack, share);
    if (!line_search(context, problem, point, step)) break;
  }
  return point;
}

}  // namespace

Estimate newton(const Context& context, const Spectrum& spectrum, double alpha,
                const NewtonOptions& options, const Matrix& start) {
  const double top = spectrum.values[0];
  const double half = alpha / 2;
  Scaled problem{spectrum.values.array() / top, spectrum.cross / half,
                 spectrum.total_squares / half * top / half};
  // W's rows lie in the row space of C, so outputs beyond the number of eigenvalues can be left
  // out.
  Matrix row_space;
  Matrix reduced_start;
  if (problem.cross.cols() > std::max(problem.cross.rows(), Index{32})) {
    row_space = svd(context, spectrum.cross).right;
    problem.cross = multiply(context, problem.cross, row_space);
    if (start.cols() == row_space.cols()) {
      reduced_start = multiply(context, row_space.transpose(), start);
      if (!gram(context, reduced_start).isIdentity(1e-10)) reduced_start.resize(0, 0);
    }
  }

  Estimate estimate;
  const Point point = minimise(context, problem, options,
                               row_space.size() > 0 ? reduced_start : start, estimate.duality_gaps);
  estimate.directions =
      row_space.size() > 0 ? multiply(context, row_space, point.directions) : point.directions;
  estimate.ridges = top * point.s.cwiseInverse();
  const Matrix columns = point.residual.leftCols(point.active) *
                         (half / top * point.s.head(point.active)).asDiagonal();
  estimate.coordinates =
      multiply(context, columns, estimate.directions.leftCols(point.active).transpose());
  drop_unresolved(spectrum, estimate);
  return estimate;
}

Vector best_ridges(const Context& context, const Spectrum& spectrum, double alpha) {
  const double top = spectrum.values[0];
  const Array g = spectrum.values.array() / top;
  Vector ridges(spectrum.cross.cols());
  for_columns(context, spectrum.cross, [&](Index j) {
    ridges[j] = top / best_scale(g, (spectrum.cross.col(j).array() / (alpha / 2)).square(), 0);
  });
  return ridges;
}

}  // namespace randnet
