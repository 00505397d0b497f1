// A fold's training moments are the total less its test moments, and its error comes from its test
// moments. So the rows are read once for the whole path, however many alphas it has.
#include <algorithm>
#include <numeric>

#include "moments/accumulate.hpp"
#include "selection/held_fold.hpp"
#include "solver/reduced_rank.hpp"

namespace randnet {
namespace {

struct Fold {
  Moments test;  // without G, if the training moments took over its memory
  std::unique_ptr<Solver> solver;
  // If it is not empty: the products of the training rows with each test row, and last with their
  // mean. The dual's unknowns then give the scores, and W, which is far larger, is never formed.
  Matrix kernel;
};

Matrix test_kernel(const Context& context, const Fold& fold) {
  const Problem& trained = fold.solver->problem();
  Matrix rows(trained.width(), fold.test.rows->size() + 1);
  rows << fold.test.rows->features.transpose(),
      (fold.test.feature_mean - trained.feature_origin()).transpose();
  return trained.rows().times(context, rows).transpose();
}

// The diagonal of W'G W for the test rows, as that of all rows less that of the training rows.
RowVector explained_by_difference(const Context& context, const Fold& fold, const Moments& total,
                                  const Matrix& weights, const Matrix& coordinates) {
  const Problem& trained = fold.solver->problem();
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

// What each column of W adds to the squared error on the test rows or, with `directions`, what W
// adds along each: they are orthonormal, so each has its own term. A fold with a kernel takes the
// unknowns for W.
RowVector error_changes(const Context& context, const Fold& fold, const Moments& total,
                        Matrix weights, const Matrix& coordinates, const Matrix& directions) {
  const Moments& test = fold.test;
  const Problem& trained = fold.solver->problem();
  const auto turned = [&](View<const double> columns) {
    return multiply(context, columns, directions);
  };
  const bool by_rank = directions.size() > 0;
  if (by_rank) weights = turned(weights);

  const bool has_kernel = fold.kernel.size() > 0;
  const RowVector feature_shift = has_kernel ? RowVector(fold.kernel.bottomRows(1))
                                             : test.feature_mean - trained.feature_origin();
  const RowVector target_shift = test.target_mean - trained.target_origin();
  const Matrix mean_score = multiply(context, feature_shift, weights);
  const Matrix mean_target = by_rank ? turned(target_shift) : Matrix(target_shift);
  RowVector changes = test.weight * mean_score.cwiseProduct(mean_score - 2 * mean_target);
  if (test.rows) {
    const Matrix scores = has_kernel
                              ? multiply(context, fold.kernel.topRows(test.rows->size()), weights)
                              : multiply(context, test.rows->features, weights);
    const Matrix targets = by_rank ? turned(test.rows->targets) : Matrix(test.rows->targets);
    const Matrix terms = scores.cwiseProduct(scores - 2 * targets);
    changes += multiply(context, test.rows->weights.transpose(), terms);
  } else {
    const Matrix cross = by_rank ? turned(test.cross) : test.cross;
    changes -= 2 * cross.cwiseProduct(weights).colwise().sum();
    if (test.gram.size() > 0) {
      changes += test.gram.times(context, weights).cwiseProduct(weights).colwise().sum();
    } else {
      changes += explained_by_difference(context, fold, total, weights,
                                         by_rank ? turned(coordinates) : coordinates);
    }
  }
  return changes;
}

// Of a readout of zero, for each output.
RowVector baseline_errors(const Fold& fold) {
  const RowVector shift = fold.test.target_mean - fold.solver->problem().target_origin();
  return fold.test.target_squares + fold.test.weight * shift.cwiseAbs2();
}

// The squared error or, `by_rank`, that with each number of directions.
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

class CrossValidation final : public Validator {
 public:
  CrossValidation(Solver& whole, const Trial& trial)
      : whole_(whole), trial_(trial), splits_(trial.splits), folds_(splits_.size()) {}

  void adopt(const Context& context, SummedSplit summed);

  std::vector<PathPoint> evaluate(const Context& context, std::span<const double> alphas,
                                  std::optional<Index> rank) override;
  Matrix errors_by_output(const Context& context, std::span<const double> alphas) override;
  HeldOut predict(const Context& context, const Strength& strength) override;
  [[nodiscard]] bool is_cheap() const override {
    return whole_.is_spectral() && whole_.problem().outputs() <= 16;
  }
  void pass_on() override {
    if (folds_.size() == 1 && folds_[0]) whole_.precondition_like(*folds_[0]->solver);
  }
  [[nodiscard]] bool forgets() const override { return std::ssize(splits_) > kMostKeptFolds; }

 private:
  [[nodiscard]] bool can_downdate(const Split& split) const;
  // They may take over the G of `test`.
  Moments training_moments(const Context& context, const Split& split, Moments& test) const;
  [[nodiscard]] Fold build(const Context& context, const Split& split) const;
  void for_each_fold(const Context& context, const std::function<void(Index, Fold&)>& visit);
  [[nodiscard]] double alpha_share(const Fold& fold) const {
    const double share =
        fold.solver->problem().moments().weight / whole_.problem().moments().weight;
    return trial_.shares_alpha ? share : 1;
  }
  [[nodiscard]] bool by_rank() const { return whole_.options().penalty == Penalty::rank; }

  Solver& whole_;
  const Trial& trial_;
  const std::vector<Split>& splits_;
  std::vector<std::optional<Fold>> folds_;
  double least_error_ = kInfinity;
};

// A few rows out of a large G are cheaper to take off in each product than to sum. The fold then
// factors the whole G, which is just what the final solve needs.
bool CrossValidation::can_downdate(const Split& split) const {
  const Problem& problem = whole_.problem();
  const Method method = whole_.options().method;
  return splits_.size() == 1 && !split.train && !problem.is_dual() && !whole_.is_spectral() &&
         4 * std::ssize(split.test) <= problem.width() &&
         (method == Method::automatic || method == Method::newton);
}

Moments CrossValidation::training_moments(const Context& context, const Split& split,
                                          Moments& test) const {
  const Moments& total = whole_.problem().moments();
  if (split.train) return accumulate(context, trial_.features, trial_.data.select(*split.train));
  if (can_downdate(split)) return subtract_all_but_gram(context, total, test);
  // A small G is copied, which keeps the digits of nearly perfect fits.
  if (total.rows || whole_.is_spectral()) return subtract(context, total, test);
  return subtract_in_place(context, total, test);
}

Fold CrossValidation::build(const Context& context, const Split& split) const {
  const Dataset test_rows = trial_.data.select(split.test);
  Moments test =
      split.train || can_downdate(split)
          ? accumulate(context, trial_.features, test_rows)
          : accumulate_to_subtract(context, trial_.features, test_rows, whole_.problem().moments());
  auto train = std::make_shared<Moments>(training_moments(context, split, test));
  require(test.weight > 0 && train->weight > 0, kEmptySplit);
  auto gram = can_downdate(split) ? whole_.problem().without(test) : nullptr;
  if (trial_.emphasis.size() >
      0) {  // the rows left with their own weights, but are judged with these
    const RowMatrix weights = test_rows.read_weights().cwiseProduct(trial_.emphasis(split.test));
    test = {};  // frees its G before the next is made
    test = accumulate(context, trial_.features,
                      {test_rows.inputs, test_rows.targets, Rows::dense("sample_weight", weights),
                       test_rows.target_scales});
  }
  return {std::move(test),
          std::make_unique<Solver>(context, std::move(train), whole_.options(), std::move(gram))};
}

void CrossValidation::adopt(const Context& context, SummedSplit summed) {
  if (splits_.size() > 1 || splits_[0].train || splits_[0].test != summed.test_rows ||
      trial_.emphasis.size() > 0 || whole_.problem().is_dual() || whole_.is_spectral()) {
    return;
  }
  auto train = std::make_shared<Moments>(std::move(summed.train));
  folds_[0] = {std::move(summed.test),
               std::make_unique<Solver>(context, std::move(train), whole_.options())};
}

void CrossValidation::for_each_fold(const Context& context,
                                    const std::function<void(Index, Fold&)>& visit) {
  for_folds(context, whole_, std::ssize(folds_), [&](Index index) {
    std::optional<Fold>& fold = folds_[index];
    if (!fold) fold = build(context, splits_[index]);
    visit(index, *fold);
    if (forgets()) fold.reset();
  });
}

std::vector<PathPoint> CrossValidation::evaluate(const Context& context,
                                                 std::span<const double> alphas,
                                                 std::optional<Index> rank) {
  const Index count = std::ssize(alphas);
  const Index outputs = whole_.problem().outputs();
  // With one split, solving the whole problem as well would double the cost. The path then
  // describes the fit on the training part, and its best solution starts the final solve.
  const bool single = splits_.size() == 1;
  std::vector<PathPoint> points(count);
  std::vector<Matrix> errors(splits_.size(), Matrix(by_rank() ? outputs : 1, count));
  Vector weights(std::ssize(splits_));
  for_each_fold(context, [&](Index index, Fold& fold) {
    Solver& solver = *fold.solver;
    weights[index] = fold.test.weight;
    // A path has about twenty alphas, each of which would take a product for every output.
    if (!single && fold.kernel.size() == 0 && solver.problem().is_dual() && fold.test.rows &&
        fold.test.rows->size() < 20 * outputs) {
      fold.kernel = test_kernel(context, fold);
    }
    for (Index k = 0; k < count; ++k) {
      const Estimate estimate = path_estimate(context, solver, alpha_share(fold) * alphas[k]);
      const Matrix directions =
          by_rank() ? rank_directions(context, solver.spectrum().cross, estimate.coordinates)
                    : Matrix();
      Matrix fitted = fold.kernel.size() > 0 ? solver.unknowns(context, estimate.coordinates)
                                             : solver.finish(context, alphas[k], estimate).weights;
      errors[index].col(k) = test_errors(fold,
                                         error_changes(context, fold, whole_.problem().moments(),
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
      points[k] =
          describe(context, whole_, alphas[k], path_estimate(context, whole_, alphas[k]), chosen);
    }
    points[k].error = errors[0](chosen - 1, k) / (weights.sum() * static_cast<double>(outputs));
  }
  return points;
}

Matrix CrossValidation::errors_by_output(const Context& context, std::span<const double> alphas) {
  std::vector<Matrix> errors(splits_.size(), Matrix(alphas.size(), whole_.problem().outputs()));
  Vector weights(std::ssize(splits_));
  for_each_fold(context, [&](Index index, Fold& fold) {
    weights[index] = fold.test.weight;
    const Spectrum& spectrum = fold.solver->diagonalise(context);
    const RowVector baseline = baseline_errors(fold);
    for (Index k = 0; k < std::ssize(alphas); ++k) {
      const Matrix found = ridge_estimate(spectrum, alpha_share(fold) * alphas[k]).coordinates;
      const RowVector changes = error_changes(context, fold, whole_.problem().moments(),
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
  const Index stride = ceil_div(rows, most_rows(whole_.problem()));
  std::vector<HeldOut> parts(splits_.size());
  for_each_fold(context, [&](Index index, Fold& fold) {
    Solver& solver = *fold.solver;
    const double alpha = alpha_share(fold) * strength.alpha;
    Matrix weights;
    const Penalty penalty = solver.options().penalty;
    if (penalty == Penalty::nuclear ||
        (penalty == Penalty::ridge && solver.has_factor_to_reuse())) {
      const Estimate estimate = solver.is_spectral()
                                    ? solver.estimate(context, alpha, 1e-6, solver.final_effort())
                                    : path_estimate(context, solver, alpha);
      weights = solver.finish(context, alpha, estimate).weights;
    } else {
      weights = solver.solve(context, strength.times(alpha_share(fold))).weights;
    }
    const std::vector<Index>& test = splits_[index].test;
    parts[index] = score_rows(context, solver.problem(), whole_.problem(), weights, trial_,
                              evenly_thinned(test, ceil_div(std::ssize(test), stride)));
    if (splits_.size() == 1) whole_.start_from(std::move(weights));
  });
  return joined(parts);
}

}  // namespace

std::unique_ptr<Validator> cross_validation(const Context& context, Solver& whole,
                                            const Trial& trial,
                                            std::unique_ptr<SummedSplit> summed) {
  auto validator = std::make_unique<CrossValidation>(whole, trial);
  if (summed) validator->adopt(context, std::move(*summed));
  return validator;
}

}  // namespace randnet
