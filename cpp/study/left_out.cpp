#include "study/left_out.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "solver/newton.hpp"
#include "support/decompositions.hpp"
#include "system/dual_system.hpp"
#include "system/gram_system.hpp"
#include "validation/leave_one_out.hpp"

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

// An upper bound on the relative duality gap (see solver/certificate.hpp) of the fit with the
// estimate's ridges.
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
  const double loss = std::max(spectrum.total_squares - explained - alignment, 0.0);
  const double pull = std::sqrt(std::max(largest_eigenvalue(context, gram(context, pulls)), 0.0));
  const double s = pull <= alpha / 2 ? 1 : alpha / 2 / pull;
  const double gap = (1 - s) * (1 - s) * loss + alpha * norm - 2 * s * alignment;
  const double floor =
      4 * kEpsilon * (8 * spectrum.total_squares + spectrum.values.sum() * squares);
  return gap <= floor ? 0 : (gap - floor) / std::max(loss + alpha * norm, floor);
}

class NuclearRefit {
 public:
  NuclearRefit(const Context& context, PathSolver& whole, const LeaveOneOut& closed_form,
               const FeatureRows& rows, double alpha, Estimate start)
      : whole_(whole),
        closed_form_(closed_form),
        rows_(rows),
        // From here up, W = 0 for any subset of the rows.
        alpha_(std::min(alpha,
                        4 * std::sqrt(whole.system().trace() * whole.system().total_squares()))),
        start_(with_all_directions(context, std::move(start))) {}

  // The left-out residual of a row, and its duality gap.
  [[nodiscard]] std::pair<RowVector, double> solve(const Context& context, Index row) const {
    const Stopping& stopping = whole_.options().stopping;
    // At rank 1 the gap is only quadratic in a prediction's error, so that must settle as well.
    const System& system = whole_.system();
    const double settled = std::max(100 * stopping.tolerance, 1e-9) *
                           std::sqrt(system.total_squares() / system.moments().weight);
    Estimate estimate = start_;
    RowVector previous = RowVector::Constant(system.outputs(), kInfinity);
    for (int round = 0;; ++round) {
      const RowVector residual = closed_form_.residual(context, estimate, row, 1);
      const Spectrum moved = with_target_moved(row, residual);
      const double gap = gap_of_ridges(context, moved, alpha_, estimate);
      const bool done = gap <= stopping.tolerance && (residual - previous).norm() <= settled;
      if (done || round == stopping.max_iterations) return {residual, gap};
      previous = residual;
      // The target will move again, so one step will do, unless Newton's method has to start anew.
      const bool is_warm = system.outputs() <= moved.values.size();
      const NewtonOptions inner{{0, is_warm ? 2 : stopping.max_iterations}, true};
      estimate =
          with_all_directions(context, newton(context, moved, alpha_, inner, estimate.directions));
    }
  }

 private:
  [[nodiscard]] Spectrum with_target_moved(Index row, const RowVector& residual) const {
    const System& system = whole_.system();
    const Spectrum& spectrum = whole_.spectrum();
    const Vector features = closed_form_.features(row);
    const double weight = rows_.weights[row];
    const double share = system.has_intercept() ? weight / system.moments().weight : 0;
    const RowVector target =
        rows_.targets.row(row) + system.moments().target_mean - system.target_origin();
    const RowVector pull = weight * residual;
    return {spectrum.values.head(features.size()),
            spectrum.cross.topRows(features.size()) - features.lazyProduct(pull),
            std::max(spectrum.total_squares - pull.dot(2 * target - (1 - share) * residual), 0.0)};
  }

  const PathSolver& whole_;
  const LeaveOneOut& closed_form_;
  const FeatureRows& rows_;
  double alpha_;
  Estimate start_;
};

// The moments `held` must hold rows, not sums. G squares the condition number, which only a penalty
// makes harmless.
std::unique_ptr<System> system_of_rows(const Context& context, std::shared_ptr<const Moments> held,
                                       bool centred, bool uses_svd) {
  const FeatureRows& rows = *held->rows;
  if (rows.size() < held->width()) {
    return std::make_unique<DualSystem>(context, std::move(held), centred, Precision::float64,
                                        uses_svd);
  }
  auto sums = std::make_shared<const Moments>(as_sums(context, *held));
  if (!uses_svd) return std::make_unique<GramSystem>(context, std::move(sums), centred);
  const auto weighted = [&](const RowMatrix& values, const RowVector& mean) -> Matrix {
    return rows.weights.cwiseSqrt().asDiagonal() * (values.rowwise() + mean * (centred ? 0 : 1));
  };
  return std::make_unique<QrSystem>(context, std::move(sums), centred,
                                    weighted(rows.features, held->feature_mean),
                                    weighted(rows.targets, held->target_mean));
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
  const bool uses_svd = alpha == 0 || options.kind == SolverKind::spectral;
  PathSolver solver(context, system_of_rows(context, held, options.fit_intercept, uses_svd),
                    options);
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
      result.duality_gaps[first + offset] = gap;
    });
    context.report("rows left out", first + count, rows.size());
  }
  return result;
}

}  // namespace randnet
