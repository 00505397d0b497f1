#include "rivals/sparse_elm.hpp"

#include <algorithm>
#include <numeric>

#include "rivals/box_problem.hpp"
#include "rivals/kernel.hpp"
#include "support/products.hpp"
#include "support/random.hpp"

namespace randnet {
namespace {

constexpr Index kNewcomers = 128;
constexpr Index kLargestWorkingSet = 2048;
// A problem that is one working set is solved to rounding, which costs next to nothing.
constexpr double kExactMargin = 1e-11;
template <class T>
constexpr double kKernelNoise = std::is_same_v<T, float> ? 1e-5 : 1e-11;

// The worst violators, and then the free multipliers, which have to move with them. If those are
// too many, a random subset is taken: the worst all err the same way, and mending them only upsets
// the rest.
std::vector<Index> working_set(const BoxPoint& point, Index most, Random& random) {
  const Index size = point.x.size();
  std::vector<std::pair<double, Index>> ranked(size);
  Index free = 0;
  for (Index i = 0; i < size; ++i) {
    ranked[i] = {-point.violation(i), i};
    free += point.is_free(i) ? 1 : 0;
  }
  const Index newcomers = std::min(std::max(kNewcomers, free / 2), most == size ? size : most / 2);
  std::nth_element(ranked.begin(), ranked.begin() + newcomers, ranked.end());
  const auto free_end = std::partition(ranked.begin() + newcomers, ranked.end(),
                                       [&](const auto& row) { return point.is_free(row.second); });
  const Index eligible = free_end - ranked.begin();
  std::vector<Index> chosen(std::min(eligible, most));
  for (Index k = 0; k < std::ssize(chosen); ++k) {
    if (k >= newcomers) std::swap(ranked[k], ranked[k + random.below(eligible - k)]);
    chosen[k] = ranked[k].second;
  }
  std::sort(chosen.begin(), chosen.end());
  return chosen;
}

// Returns the number of rounds.
template <class T>
Index solve_dual(const Context& context, KernelCache<T>& cache, BoxPoint& point,
                 const HingeOptions& options) {
  Matrix kernel;
  Random random(0, 0);
  for (Index round = 0; round < options.max_rounds; ++round) {
    context.check_interrupt();
    const double violation = point.violation(point.worst());
    if (violation <= options.tolerance) return round;
    const auto chosen = working_set(point, std::min(cache.capacity(), kLargestWorkingSet), random);
    const Index size = std::ssize(chosen);
    cache.fetch(context, chosen);
    kernel.resize(size, size);
    for (Index k = 0; k < size; ++k) {
      const auto row = cache.row(chosen[k]);
      for (Index j = 0; j < size; ++j) kernel(j, k) = row[chosen[j]];
    }

    BoxPoint part{point.x(chosen), point.gradient(chosen), point.lower(chosen),
                  point.upper(chosen)};
    const double tolerance = point.x.size() <= std::min(size, kNewcomers)
                                 ? std::min(kExactMargin, options.tolerance)
                                 : std::max(options.tolerance / 2, std::min(violation, 1.0) / 10);
    improve(context, kernel, part, tolerance, kKernelNoise<T>);

    for (Index k = 0; k < size; ++k) {
      const double step = part.x[k] - point.x[chosen[k]];
      if (step == 0) continue;
      point.gradient += step * cache.row(chosen[k]).transpose().template cast<double>();
      point.x[chosen[k]] = part.x[k];
    }
    require(point.gradient.allFinite(), "The fit overflowed. Lower C, or scale X.");
  }
  return options.max_rounds;
}

template <class T>
RowMatrixOf<T> activations(const Context& context, const Features& features, const Rows& x) {
  RowMatrixOf<T> hidden(x.rows(), features.width());
  features.transform<T>(context, x, hidden);
  return hidden;
}

template <class T>
double scale_gamma(const RowMatrixOf<T>& hidden, const Vector& weights) {
  const Vector shares = weights / weights.sum();
  const auto row = [&](Index i) { return hidden.row(i).template cast<double>(); };
  RowVector mean = RowVector::Zero(hidden.cols());
  for (Index i = 0; i < hidden.rows(); ++i) mean += shares[i] * row(i);
  double variance = 0;
  for (Index i = 0; i < hidden.rows(); ++i) variance += shares[i] * (row(i) - mean).squaredNorm();
  return variance > 1e-24 * mean.squaredNorm() + 1e-300 ? 1 / variance : 1;
}

template <class T>
HingeFit fit_hinge_as(const Context& context, const Features& features, const Dataset& data,
                      const HingeOptions& options) {
  const Vector weights = data.read_weights();
  const RowMatrix classes = data.targets.read();
  const Index problems = classes.cols() == 2 ? 1 : classes.cols();
  RowMatrixOf<T> hidden = activations<T>(context, features, data.inputs);
  HingeFit fit;
  fit.gamma = options.gamma ? *options.gamma : scale_gamma(hidden, weights);
  const Kernel<T> kernel(std::move(hidden),
                         options.linear ? std::nullopt : std::optional(fit.gamma));
  KernelCache<T> cache(context, kernel, options.cache_bytes);

  fit.dual.resize(problems, data.rows());
  fit.primal.setZero(options.linear ? problems : 0, features.width());
  std::vector<Index> rounds(problems);
  Vector violations(problems);
  const auto solve = [&](Index problem, int) {
    const Vector signs = 2 * classes.col(classes.cols() - problems + problem).array() - 1;
    const Vector limits = options.cost * weights.cwiseProduct(signs);
    BoxPoint point{Vector::Zero(data.rows()), -signs, limits.cwiseMin(0), limits.cwiseMax(0)};
    rounds[problem] = solve_dual(context, cache, point, options);
    violations[problem] = point.violation(point.worst());
    fit.dual.row(problem) = point.x;
    for (Index i = 0; options.linear && i < data.rows(); ++i) {
      if (point.x[i] == 0) continue;
      fit.primal.row(problem) += point.x[i] * kernel.points().row(i).template cast<double>();
    }
  };
  if (cache.is_complete()) {
    context.parallel_for(problems, solve);
  } else {  // the threads share out the kernel's rows instead
    for (Index problem = 0; problem < problems; ++problem) solve(problem, 0);
  }
  fit.rounds = *std::max_element(rounds.begin(), rounds.end());
  fit.violation = violations.maxCoeff();
  // The entries' errors are independent, so they add in squares.
  fit.rounding = kernel.rounding() * fit.dual.rowwise().norm().maxCoeff();
  return fit;
}

template <class T>
RowMatrix rbf_scores_as(const Context& context, const Features& features, const Rows& support,
                        const RowMatrix& dual, double gamma, const Rows& x) {
  constexpr Index kSupportTile = 1024;
  const Kernel<T> kernel(activations<T>(context, features, support), gamma);
  RowMatrix scores = RowMatrix::Zero(x.rows(), dual.rows());
  // BLAS repacks the support vectors for every block, so blocks are as long as threads allow.
  const Index step = std::clamp(ceil_div(x.rows(), context.threads()), Index{1}, kBlockRows);
  context.parallel_for(ceil_div(x.rows(), step), [&](Index index, int) {
    const Rows block = x.slice(index * step, step);
    RowMatrixOf<T> hidden(block.rows(), features.width());
    features.compute<T>(block, hidden);
    kernel.shift(hidden);
    auto out = scores.middleRows(index * step, block.rows());
    RowMatrixOf<T> tile;
    RowMatrix wide;  // the sum cancels, so it is taken in double
    for (Index first = 0; first < kernel.size(); first += kSupportTile) {
      context.check_interrupt();
      tile.resize(block.rows(), std::min(kSupportTile, kernel.size() - first));
      kernel.evaluate(hidden, first, tile);
      wide = tile.template cast<double>();
      gemm<double>(out, wide, dual.middleCols(first, tile.cols()).transpose(), 1, 1);
    }
    require(out.allFinite(), "X is too large: the prediction overflowed.");
  });
  return scores;
}

}  // namespace

HingeFit fit_hinge(const Context& context, const Features& features, const Dataset& data,
                   const HingeOptions& options) {
  require(data.rows() > 0 && data.targets.cols() > 1, "Sparse ELM needs rows of two classes.");
  return features.is_single() ? fit_hinge_as<float>(context, features, data, options)
                              : fit_hinge_as<double>(context, features, data, options);
}

double hinge_bytes(const Context& context, double rows, double width, double classes, double item,
                   double cache_bytes) {
  const double together = std::min<double>(rows, kLargestWorkingSet);
  const double hidden = item * width * (rows + together);
  const double cache =
      std::min(item * rows * rows, std::max(cache_bytes, kFewestCachedRows * item * rows));
  const double solvers =
      std::min<double>(context.threads(), classes) * (16 * together * together + 80 * rows);
  return hidden + cache + solvers + 24 * rows * classes;
}

double rbf_bytes(const Context& context, double rows, double width, double support, double item) {
  return item * width *
         (support + std::min(rows, static_cast<double>(context.threads() * kBlockRows)));
}

RowMatrix rbf_scores(const Context& context, const Features& features, const Rows& support,
                     const RowMatrix& dual, double gamma, const Rows& x) {
  require(dual.cols() == support.rows(), "dual_coef_ does not match support_vectors_.");
  return features.is_single() ? rbf_scores_as<float>(context, features, support, dual, gamma, x)
                              : rbf_scores_as<double>(context, features, support, dual, gamma, x);
}

}  // namespace randnet
