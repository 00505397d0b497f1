#include "study/left_out.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "selection/leave_one_out.hpp"
#include "solver/newton.hpp"
#include "support/decompositions.hpp"

namespace randnet {
namespace {

constexpr Index kRowsPerReport = 128;

// With more outputs than eigenvalues, Newton's method omits directions in which W must be zero.
Estimate with_all_directions(const Context& context, Estimate estimate) {
  const Index outputs = estimate.directions.rows();
  const Index missing = outputs - estimate.directions.cols();
  if (missing == 0) return estimate;
  const Matrix spanned = gram(context, estimate.directions.transpose());
  estimate.directions.conservativeResize(outputs, outputs);
  estimate.directions.rightCols(missing) = eigenpairs(context, spanned).vectors.rightCols(missing);
  estimate.ridges.conservativeResize(outputs);
  estimate.ridges.tail(missing).setConstant(kInfinity);
  return estimate;
}

// An upper limit on the relative gap (see certificate.hpp) of the fit with the estimate's ridges.
double gap_of_ridges(const Context& context, const Spectrum& spectrum, double alpha,
                     const Estimate& estimate) {
  Matrix pulls = multiply(context, spectrum.cross, estimate.directions);  // C V, and then R V
  double explained = 0;
  double alignment = 0;  // <R, W>
  double norm = 0;
  double squares = 0;
  Vector weights;
  for (Index j = 0; j < estimate.active(); ++j) {
    weights = pulls.col(j).array() / (spectrum.values.array() + estimate.ridges[j]);
    explained += weights.dot(pulls.col(j));
    pulls.col(j) = estimate.ridges[j] * weights;
    const double square = weights.squaredNorm();
    alignment += estimate.ridges[j] * square;
    norm += std::sqrt(square);
    squares += square;
  }
  const double loss = std::max(spectrum.energy - explained - alignment, 0.0);
  const double pull = std::sqrt(std::max(largest_eigenvalue(context, gram(context, pulls)), 0.0));
  const double s = pull <= alpha / 2 ? 1 : alpha / 2 / pull;
  const double gap = (1 - s) * (1 - s) * loss + alpha * norm - 2 * s * alignment;
  const double floor = 4 * kEpsilon * (8 * spectrum.energy + spectrum.values.sum() * squares);
  return gap <= floor ? 0 : (gap - floor) / std::max(loss + alpha * norm, floor);
}

class NuclearRefit {
 public:
  NuclearRefit(const Context& context, Solver& whole, const LeaveOneOut& closed_form,
               const FeatureRows& rows, double alpha, Estimate start)
      : whole_(whole),
        closed_form_(closed_form),
        rows_(rows),
        // From here up, W = 0 for any subset of the rows.
        alpha_(std::min(alpha, 4 * std::sqrt(whole.problem().trace() * whole.problem().energy()))),
        start_(with_all_directions(context, std::move(start))) {}

  // The left-out residual of a row, and its gap.
  [[nodiscard]] std::pair<RowVector, double> solve(const Context& context, Index row) const {
    const Stopping& stopping = whole_.options().stopping;
    // At rank 1 the gap is only quadratic in a prediction's error, so that must settle as well.
    const Problem& problem = whole_.problem();
    const double settled = std::max(100 * stopping.tolerance, 1e-9) *
                           std::sqrt(problem.energy() / problem.moments().weight);
    Estimate estimate = start_;
    RowVector previous = RowVector::Constant(problem.outputs(), kInfinity);
    for (int round = 0;; ++round) {
      const RowVector residual = closed_form_.residual(context, estimate, row, 1);
      const Spectrum moved = with_target_moved(row, residual);
      const double gap = gap_of_ridges(context, moved, alpha_, estimate);
      const bool done = gap <= stopping.tolerance && (residual - previous).norm() <= settled;
      if (done || round == stopping.max_iterations) return {residual, gap};
      previous = residual;
      // The target will move again, so one step will do, unless Newton's method has to start anew.
      const bool is_warm = problem.outputs() <= moved.values.size();
      const NewtonOptions inner{{0, is_warm ? 2 : stopping.max_iterations}, true};
      estimate =
          with_all_directions(context, newton(context, moved, alpha_, inner, estimate.directions));
    }
  }

 private:
  [[nodiscard]] Spectrum with_target_moved(Index row, const RowVector& residual) const {
    const Problem& problem = whole_.problem();
    const Spectrum& spectrum = whole_.spectrum();
    const Vector features = closed_form_.features(row);
    const double weight = rows_.weights[row];
    const double share = problem.has_intercept() ? weight / problem.moments().weight : 0;
    const RowVector target =
        rows_.targets.row(row) + problem.moments().target_mean - problem.target_origin();
    const RowVector pull = weight * residual;
    return {spectrum.values.head(features.size()),
            spectrum.cross.topRows(features.size()) - features.lazyProduct(pull),
            std::max(spectrum.energy - pull.dot(2 * target - (1 - share) * residual), 0.0)};
  }

  const Solver& whole_;
  const LeaveOneOut& closed_form_;
  const FeatureRows& rows_;
  double alpha_;
  Estimate start_;
};

// G squares the condition number, which only a penalty makes harmless.
void decompose_rows(const Context& context, Solver& solver, const FeatureRows& rows) {
  const Problem& problem = solver.problem();
  const Moments& moments = problem.moments();
  const Vector roots = rows.weights.cwiseSqrt();
  Matrix features = rows.features.rowwise() + (moments.feature_mean - problem.feature_origin());
  Matrix targets = rows.targets.rowwise() + (moments.target_mean - problem.target_origin());
  features.array().colwise() *= roots.array();
  targets.array().colwise() *= roots.array();
  solver.use(svd_spectrum(context, problem, features, targets), Route::svd);
}

}  // namespace

LeftOut leave_each_out(const Context& context, const Features& features, const Dataset& data,
                       const SolverOptions& options, double alpha) {
  require(options.penalty != Penalty::rank, "Leave-one-out cannot use a rank penalty.");
  require(data.rows() >= 2, "Leave-one-out needs at least two rows.");
  FeatureRows gathered = gather(context, features, data);
  std::iota(gathered.keys.begin(), gathered.keys.end(), 0);
  LeftOut result{gathered.targets, Vector::Zero(data.rows())};
  const auto held = std::make_shared<const Moments>(hold_rows(std::move(gathered)));
  const FeatureRows& rows = *held->rows;
  const bool is_wide = rows.size() < held->width();
  Solver solver(context, is_wide ? held : std::make_shared<const Moments>(as_sums(context, *held)),
                options);
  if (alpha == 0 || options.method == Method::svd) decompose_rows(context, solver, rows);
  const LeaveOneOut closed_form(context, solver, rows);

  Estimate whole = solver.estimate(context, alpha, options.stopping.tolerance, Effort::polished);
  if (whole.directions.size() == 0) {
    result.scores -= closed_form.residual(context, whole, 0, rows.size());
    return result;
  }
  const NuclearRefit refit(context, solver, closed_form, rows, alpha, std::move(whole));
  for (Index first = 0; first < rows.size(); first += kRowsPerReport) {
    const Index count = std::min(kRowsPerReport, rows.size() - first);
    context.parallel_for(count, [&](Index offset, int) {
      const auto [residual, gap] = refit.solve(context, first + offset);
      result.scores.row(first + offset) -= residual;
      result.gaps[first + offset] = gap;
    });
    context.report("rows left out", first + count, rows.size());
  }
  return result;
}

}  // namespace randnet
