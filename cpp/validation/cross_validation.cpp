// A fold's training moments are the total less its test moments, and its error comes from its test
// moments. So the rows are read once for the whole path, however many alphas it has.
#include <algorithm>
#include <numeric>

#include "moments/accumulate.hpp"
#include "solver/reduced_rank.hpp"
#include "system/gram_system.hpp"
#include "validation/validator.hpp"

namespace randnet {
namespace {

struct Fold {
  Moments test;  // without G, if the training moments took over its memory
  std::unique_ptr<PathSolver> solver;
  // Optional, in the dual: the inner products of the training rows with each test row and, in the
  // last row, with the test mean. The dual unknowns then give the scores, and W, which is far
  // larger, is never formed.
  Matrix kernel;
};

Matrix test_kernel(const Context& context, const Fold& fold) {
  const System& trained = fold.solver->system();
  Matrix rows(trained.width(), fold.test.rows->size() + 1);
  rows << fold.test.rows->features.transpose(),
      (fold.test.feature_mean - trained.feature_origin()).transpose();
  return trained.from_weights(context, std::move(rows)).transpose();
}

// The diagonal of W'G W for the test rows, as that of all rows less that of the training rows.
RowVector explained_by_difference(const Context& context, const Fold& fold, const Moments& total,
                                  const Matrix& weights, const Matrix& coordinates) {
  const System& trained = fold.solver->system();
  const Moments& train = trained.moments();
  const auto squared = [&](const RowVector& row) {
    return RowVector(multiply(context, row, weights).cwiseAbs2());
  };
  const Matrix in_train = fold.solver->spectrum().values.asDiagonal() * coordinates.cwiseAbs2();
  return total.gram.times(context, weights).cwiseProduct(weights).colwise().sum() -
         in_train.colwise().sum() +
         train.weight * squared(train.feature_mean - trained.feature_origin()) -
         train.weight * fold.test.weight / total.weight *
             squared(train.feature_mean - fold.test.feature_mean);
}

// The change in the test rows' squared error that each column of W makes or, with `directions`,
// that W makes along each. They are orthonormal, so the changes add. If the fold has a kernel,
// `weights` holds the dual unknowns.
RowVector error_changes(const Context& context, const Fold& fold, const Moments& total,
                        Matrix weights, const Matrix& coordinates, const Matrix& directions) {
  const Moments& test = fold.test;
  const System& trained = fold.solver->system();
  const auto rotated = [&](View<const double> columns) {
    return multiply(context, columns, directions);
  };
  const bool by_rank = directions.size() > 0;
  if (by_rank) weights = rotated(weights);

  const bool has_kernel = fold.kernel.size() > 0;
  const RowVector feature_shift = has_kernel ? RowVector(fold.kernel.bottomRows(1))
                                             : test.feature_mean - trained.feature_origin();
  const RowVector target_shift = test.target_mean - trained.target_origin();
  const Matrix mean_score = multiply(context, feature_shift, weights);
  const Matrix mean_target = by_rank ? rotated(target_shift) : Matrix(target_shift);
  RowVector changes = test.weight * mean_score.cwiseProduct(mean_score - 2 * mean_target);
  if (test.rows) {
    const Matrix scores = has_kernel
                              ? multiply(context, fold.kernel.topRows(test.rows->size()), weights)
                              : multiply(context, test.rows->features, weights);
    const Matrix targets = by_rank ? rotated(test.rows->targets) : Matrix(test.rows->targets);
    const Matrix terms = scores.cwiseProduct(scores - 2 * targets);
    changes += multiply(context, test.rows->weights.transpose(), terms);
  } else {
    const Matrix cross = by_rank ? rotated(test.cross) : test.cross;
    changes -= 2 * cross.cwiseProduct(weights).colwise().sum();
    if (test.gram.size() > 0) {
      changes += test.gram.times(context, weights).cwiseProduct(weights).colwise().sum();
    } else {
      changes += explained_by_difference(context, fold, total, weights,
                                         by_rank ? rotated(coordinates) : coordinates);
    }
  }
  return changes;
}

// Each output's squared error on the test rows when W = 0.
RowVector baseline_errors(const Fold& fold) {
  const RowVector shift = fold.test.target_mean - fold.solver->system().target_origin();
  return fold.test.target_squares + fold.test.weight * shift.cwiseAbs2();
}

// The test rows' squared error: one entry or, with `by_rank`, one for each rank.
Vector test_errors(const Fold& fold, const RowVector& changes, bool by_rank) {
  Vector errors(changes.size());
  std::partial_sum(changes.begin(), changes.end(), errors.begin());
  const double baseline = baseline_errors(fold).sum();
  errors.array() += baseline;
  // Directions past the rank of W change nothing.
  const Index known = errors.size();
  errors.conservativeResizeLike(Vector::Constant(fold.test.outputs(), errors[known - 1]));
  // The sum cancels, so smaller errors would be told apart only by rounding.
  return errors.tail(by_rank ? errors.size() : 1).cwiseMax(1e-13 * baseline);
}

// The final solve will need the eigenbasis of the whole, and one eigenproblem of moderate size
// gains little from a second thread.
void diagonalise_together(const Context& context, PathSolver& fold, PathSolver& whole) {
  if (whole.options().kind != SolverKind::newton || !whole.is_spectral() ||
      whole.system().has_zero_cross() || whole.system().dimension() > kLargestOnOneThread) {
    return;
  }
  context.parallel_for(2, [&](Index k, int) { (k == 0 ? fold : whole).diagonalise(context); });
}

class CrossValidation final : public Validator {
 public:
  CrossValidation(PathSolver& whole, const ValidationSet& set)
      : whole_(whole), set_(set), splits_(set.plan.splits), folds_(splits_.size()) {}

  void adopt(const Context& context, FoldMoments summed);

  std::vector<PathPoint> evaluate(const Context& context, std::span<const double> alphas,
                                  std::optional<Index> rank) override;
  Matrix errors_by_output(const Context& context, std::span<const double> alphas) override;
  HeldOut predict(const Context& context, const Strength& strength) override;
  [[nodiscard]] bool is_cheap() const override {
    return whole_.is_spectral() && whole_.system().outputs() <= 16;
  }
  bool allow_gap(double leeway) override {
    leeway_ = leeway;
    return !whole_.is_spectral() || whole_.options().penalty == Penalty::nuclear;
  }
  std::optional<double> residual_norm_at(const Context& context, double ridge) override;
  void share_factor() override {
    if (folds_.size() == 1 && folds_[0]) whole_.precondition_like(*folds_[0]->solver);
  }
  [[nodiscard]] bool rebuilds_each_call() const override {
    return std::ssize(splits_) > kMostKeptFolds;
  }

 private:
  [[nodiscard]] Subtraction subtraction_for(const Split& split) const;
  [[nodiscard]] Fold build(const Context& context, const Split& split) const;
  void for_each_fold(const Context& context, const std::function<void(Index, Fold&)>& visit);
  [[nodiscard]] double share_of(const Fold& fold) const {
    return alpha_share(set_, *fold.solver, whole_);
  }
  [[nodiscard]] bool by_rank() const { return whole_.options().penalty == Penalty::rank; }

  PathSolver& whole_;
  const ValidationSet& set_;
  const std::vector<Split>& splits_;
  std::vector<std::optional<Fold>> folds_;
  double least_error_ = kInfinity, leeway_ = 0;
};

Subtraction CrossValidation::subtraction_for(const Split& split) const {
  // A small G is copied: errors from the test rows' own G stay accurate for nearly perfect fits.
  if (whole_.is_spectral() || whole_.system().is_dual() || split.train) return Subtraction::copied;
  // With a few test rows and a large G, subtracting them in each product is cheaper than forming
  // their G. The fold then factors the whole G, and the final solve can reuse that factor.
  const SolverKind kind = whole_.options().kind;
  const bool is_few = splits_.size() == 1 && 4 * std::ssize(split.test) <= whole_.system().width();
  return is_few && (kind == SolverKind::ridge || kind == SolverKind::newton)
             ? Subtraction::in_products
             : Subtraction::in_place;
}

Fold CrossValidation::build(const Context& context, const Split& split) const {
  const System& whole = whole_.system();
  const Subtraction subtraction = subtraction_for(split);
  FoldMoments sums =
      fold_moments(context, set_.features, set_.data, whole.moments(), split, subtraction);
  Fold fold;
  if (subtraction == Subtraction::in_products) {
    auto system = std::make_unique<GramSystem>(context, whole, sums.test,
                                               std::make_shared<Moments>(std::move(sums.train)));
    fold.solver = std::make_unique<PathSolver>(context, std::move(system), whole_.options());
  } else {
    fold.solver = fold_solver(context, whole_, std::move(sums.train));
  }

  const Vector& importance = set_.plan.importance_weights;
  if (!split.train && importance.size() == 0) {
    fold.test = std::move(sums.test);
    return fold;
  }
  // The test rows leave the fit with their own weights, but their errors also count by their
  // importance weights.
  sums.test = {};  // frees its G before the next is made
  Dataset tested = set_.data.select(split.test);
  RowMatrix weights;
  if (importance.size() > 0) {
    weights = tested.read_weights().cwiseProduct(importance(split.test));
    tested.weights = Rows::dense("sample_weight", weights);
  }
  fold.test = accumulate(context, set_.features, tested);
  return fold;
}

void CrossValidation::adopt(const Context& context, FoldMoments summed) {
  if (splits_.size() > 1 || splits_[0].train || splits_[0].test != summed.test_rows ||
      set_.plan.importance_weights.size() > 0 || whole_.system().is_dual() ||
      whole_.is_spectral()) {
    return;
  }
  folds_[0] = {std::move(summed.test), fold_solver(context, whole_, std::move(summed.train))};
}

void CrossValidation::for_each_fold(const Context& context,
                                    const std::function<void(Index, Fold&)>& visit) {
  for_folds(context, whole_, std::ssize(folds_), [&](Index index) {
    std::optional<Fold>& fold = folds_[index];
    if (!fold) fold = build(context, splits_[index]);
    visit(index, *fold);
    if (rebuilds_each_call()) fold.reset();
  });
}

std::vector<PathPoint> CrossValidation::evaluate(const Context& context,
                                                 std::span<const double> alphas,
                                                 std::optional<Index> rank) {
  const Index count = std::ssize(alphas);
  const Index outputs = whole_.system().outputs();
  // With one split, solving the whole problem as well would double the cost. The path then
  // describes the fit on the training part, and its best solution starts the final solve.
  const bool single = splits_.size() == 1;
  if (single && !folds_[0]) {
    folds_[0] = build(context, splits_[0]);
    diagonalise_together(context, *folds_[0]->solver, whole_);
  }
  std::vector<PathPoint> points(count);
  std::vector<Matrix> errors(splits_.size(), Matrix(by_rank() ? outputs : 1, count));
  Vector weights(std::ssize(splits_));
  for_each_fold(context, [&](Index index, Fold& fold) {
    PathSolver& solver = *fold.solver;
    weights[index] = fold.test.weight;
    // Forming W takes a product for each output at each of about twenty alphas, and the kernel
    // takes one for each test row.
    if (!single && fold.kernel.size() == 0 && solver.system().is_dual() && fold.test.rows &&
        fold.test.rows->size() < 20 * outputs) {
      fold.kernel = test_kernel(context, fold);
    }
    for (Index k = 0; k < count; ++k) {
      const Estimate estimate = path_estimate(context, solver, share_of(fold) * alphas[k], leeway_);
      const Matrix directions =
          by_rank() ? rank_directions(context, solver.spectrum().cross, estimate.coordinates)
                    : Matrix();
      Matrix fitted = fold.kernel.size() > 0 ? solver.unknowns(context, estimate.coordinates)
                                             : solver.finish(context, alphas[k], estimate).weights;
      errors[index].col(k) = test_errors(fold,
                                         error_changes(context, fold, whole_.system().moments(),
                                                       fitted, estimate.coordinates, directions),
                                         by_rank());
      if (!single) continue;
      points[k] =
          describe(context, solver, alphas[k], estimate, choose_rank(errors[0].col(k), rank));
      if (errors[0].col(k).minCoeff() < least_error_) {
        least_error_ = errors[0].col(k).minCoeff();
        whole_.start_from(std::move(fitted));
      }
    }
  });

  for (std::size_t index = 1; index < errors.size(); ++index) errors[0] += errors[index];
  for (Index k = 0; k < count; ++k) {
    const Index chosen = choose_rank(errors[0].col(k), rank);
    if (!single) {
      const Estimate estimate = path_estimate(context, whole_, alphas[k], leeway_);
      points[k] = describe(context, whole_, alphas[k], estimate, chosen);
    }
    points[k].error = errors[0](chosen - 1, k) / (weights.sum() * static_cast<double>(outputs));
  }
  return points;
}

std::optional<double> CrossValidation::residual_norm_at(const Context& context, double ridge) {
  const PathSolver& solver = splits_.size() == 1 && folds_[0] ? *folds_[0]->solver : whole_;
  const System& system = solver.system();
  if (solver.is_spectral() || system.is_dual() || !system.matrix().is_stored()) return std::nullopt;
  const ShiftedInverse inverse(context, system, ridge, ShiftedInverse::Digits::all);
  if (inverse.shift() != ridge) return std::nullopt;
  const Matrix weights = inverse.apply(context, system.cross());
  const double explained = dot(system.cross(), weights) + ridge * weights.squaredNorm();
  return std::sqrt(std::max(system.total_squares() - explained, 0.0));
}

Matrix CrossValidation::errors_by_output(const Context& context, std::span<const double> alphas) {
  std::vector<Matrix> errors(splits_.size(), Matrix(alphas.size(), whole_.system().outputs()));
  Vector weights(std::ssize(splits_));
  for_each_fold(context, [&](Index index, Fold& fold) {
    weights[index] = fold.test.weight;
    const Spectrum& spectrum = fold.solver->diagonalise(context);
    const RowVector baseline = baseline_errors(fold);
    for (Index k = 0; k < std::ssize(alphas); ++k) {
      const Matrix found = ridge_estimate(spectrum, share_of(fold) * alphas[k]).coordinates;
      const RowVector changes = error_changes(context, fold, whole_.system().moments(),
                                              fold.solver->expand(context, found), found, {});
      errors[index].row(k) = (baseline + changes).cwiseMax(1e-13 * baseline);
    }
  });
  for (std::size_t index = 1; index < errors.size(); ++index) errors[0] += errors[index];
  return errors[0] / weights.sum();
}

HeldOut CrossValidation::predict(const Context& context, const Strength& strength) {
  Index rows = 0;
  for (const Split& split : splits_) rows += std::ssize(split.test);
  const Index stride = ceil_div(rows, most_rows(whole_.system()));
  std::vector<HeldOut> parts(splits_.size());
  for_each_fold(context, [&](Index index, Fold& fold) {
    PathSolver& solver = *fold.solver;
    const double alpha = share_of(fold) * strength.alpha;
    Matrix weights;
    const Penalty penalty = solver.options().penalty;
    if (penalty == Penalty::nuclear ||
        (penalty == Penalty::ridge && solver.has_factor_to_reuse())) {
      const Estimate estimate = solver.is_spectral()
                                    ? solver.estimate(context, alpha, 1e-6, solver.final_effort())
                                    : path_estimate(context, solver, alpha);
      weights = solver.finish(context, alpha, estimate).weights;
    } else {
      weights = make_solver(solver)->solve(context, strength.times(share_of(fold))).weights;
    }
    const std::vector<Index>& test = splits_[index].test;
    parts[index] = score_rows(context, solver.system(), whole_.system(), weights, set_,
                              evenly_thinned(test, ceil_div(std::ssize(test), stride)));
    if (splits_.size() == 1) whole_.start_from(std::move(weights));
  });
  return joined(parts);
}

}  // namespace

std::unique_ptr<Validator> cross_validation(const Context& context, PathSolver& whole,
                                            const ValidationSet& set,
                                            std::unique_ptr<FoldMoments> summed) {
  auto validator = std::make_unique<CrossValidation>(whole, set);
  if (summed) validator->adopt(context, std::move(*summed));
  return validator;
}

}  // namespace randnet
