// A fold's training moments are the total less its test moments, and its error comes from its test
// moments. So the rows are read once for the whole path, however many alphas it has.
#include <algorithm>
#include <numeric>

#include "moments/accumulate.hpp"
#include "selection/validator.hpp"
#include "solver/reduced_rank.hpp"

namespace randnet {
namespace {

// Scores for calibration are thinned to about this many.
constexpr Index kMostScores = 4'000'000;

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

// The squared error of W on the test rows. With `directions`, entry r - 1 is that of W projected on
// the first r of them: they are orthonormal, so each adds its own term. A fold with a kernel takes
// the unknowns for W.
Vector test_errors(const Context& context, const Fold& fold, const Moments& total, Matrix weights,
                   const Matrix& coordinates, const Matrix& directions) {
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
  Vector errors(changes.size());
  std::partial_sum(changes.begin(), changes.end(), errors.begin());
  const double baseline = test.target_squares.sum() + test.weight * target_shift.squaredNorm();
  errors.array() += baseline;
  // Directions past the rank of W change nothing.
  const Index known = errors.size();
  errors.conservativeResizeLike(Vector::Constant(trained.outputs(), errors[known - 1]));
  // The sum cancels, so smaller errors would be told apart only by rounding.
  return errors.tail(by_rank ? errors.size() : 1).cwiseMax(1e-13 * baseline);
}

class CrossValidation final : public Validator {
 public:
  CrossValidation(Solver& whole, const Features& features, const Dataset& data,
                  const Vector& emphasis, const std::vector<Split>& splits, bool shares_alpha)
      : whole_(whole),
        features_(features),
        data_(data),
        emphasis_(emphasis),
        splits_(splits),
        folds_(splits.size()),
        shares_alpha_(shares_alpha) {}

  void adopt(const Context& context, SummedSplit summed);

  std::vector<PathPoint> evaluate(const Context& context, std::span<const double> alphas,
                                  std::optional<Index> rank) override;
  HeldOut predict(const Context& context, double alpha, Index rank) override;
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
  [[nodiscard]] double alpha_of(const Fold& fold, double alpha) const {
    const double share =
        fold.solver->problem().moments().weight / whole_.problem().moments().weight;
    return shares_alpha_ ? share * alpha : alpha;
  }
  [[nodiscard]] bool by_rank() const { return whole_.options().penalty == Penalty::rank; }

  Solver& whole_;
  const Features& features_;
  const Dataset& data_;
  const Vector& emphasis_;
  const std::vector<Split>& splits_;
  std::vector<std::optional<Fold>> folds_;
  bool shares_alpha_;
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
  if (split.train) return accumulate(context, features_, data_.select(*split.train));
  if (can_downdate(split)) return subtract_all_but_gram(context, total, test);
  // A small G is copied, which keeps the digits of nearly perfect fits.
  if (total.rows || whole_.is_spectral()) return subtract(context, total, test);
  return subtract_in_place(context, total, test);
}

Fold CrossValidation::build(const Context& context, const Split& split) const {
  const Dataset test_rows = data_.select(split.test);
  Moments test =
      split.train || can_downdate(split)
          ? accumulate(context, features_, test_rows)
          : accumulate_to_subtract(context, features_, test_rows, whole_.problem().moments());
  auto train = std::make_shared<Moments>(training_moments(context, split, test));
  require(test.weight > 0 && train->weight > 0,
          "A cross-validation split has no training rows or no test rows with weight.");
  auto gram = can_downdate(split) ? whole_.problem().without(test) : nullptr;
  if (emphasis_.size() > 0) {  // the rows left with their own weights, but are judged with these
    const RowMatrix weights = test_rows.read_weights().cwiseProduct(emphasis_(split.test));
    test = {};  // frees its G before the next is made
    test = accumulate(context, features_,
                      {test_rows.inputs, test_rows.targets, Rows::dense("sample_weight", weights),
                       test_rows.target_scales});
  }
  return {std::move(test),
          std::make_unique<Solver>(context, std::move(train), whole_.options(), std::move(gram))};
}

void CrossValidation::adopt(const Context& context, SummedSplit summed) {
  if (splits_.size() > 1 || splits_[0].train || splits_[0].test != summed.test_rows ||
      emphasis_.size() > 0 || whole_.problem().is_dual() || whole_.is_spectral()) {
    return;
  }
  auto train = std::make_shared<Moments>(std::move(summed.train));
  folds_[0] = {std::move(summed.test),
               std::make_unique<Solver>(context, std::move(train), whole_.options())};
}

void CrossValidation::for_each_fold(const Context& context,
                                    const std::function<void(Index, Fold&)>& visit) {
  const auto run = [&](Index index, int) {
    std::optional<Fold>& fold = folds_[index];
    if (!fold) fold = build(context, splits_[index]);
    visit(index, *fold);
    if (forgets()) fold.reset();
  };
  // Small eigenproblems do not share out among threads, but folds do.
  if (whole_.problem().dimension() <= 1200) return context.parallel_for(std::ssize(folds_), run);
  for (Index index = 0; index < std::ssize(folds_); ++index) run(index, 0);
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
      const Estimate estimate = path_estimate(context, solver, alpha_of(fold, alphas[k]));
      const Matrix directions =
          by_rank() ? rank_directions(context, solver.spectrum().cross, estimate.coordinates)
                    : Matrix();
      Matrix fitted = fold.kernel.size() > 0 ? solver.unknowns(context, estimate.coordinates)
                                             : solver.finish(context, alphas[k], estimate).weights;
      errors[index].col(k) = test_errors(context, fold, whole_.problem().moments(), fitted,
                                         estimate.coordinates, directions);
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

HeldOut CrossValidation::predict(const Context& context, double whole_alpha, Index rank) {
  const Index outputs = whole_.problem().outputs();
  Index rows = 0;
  for (const Split& split : splits_) rows += std::ssize(split.test);
  const Index stride = ceil_div(rows * outputs, kMostScores);
  std::vector<HeldOut> parts(splits_.size());
  for_each_fold(context, [&](Index index, Fold& fold) {
    Solver& solver = *fold.solver;
    const double alpha = alpha_of(fold, whole_alpha);
    Matrix weights;
    const Penalty penalty = solver.options().penalty;
    if (penalty == Penalty::nuclear ||
        (penalty == Penalty::ridge && solver.has_factor_to_reuse())) {
      const Estimate estimate = solver.is_spectral()
                                    ? solver.estimate(context, alpha, 1e-6, solver.final_effort())
                                    : path_estimate(context, solver, alpha);
      weights = solver.finish(context, alpha, estimate).weights;
    } else {
      weights = solver.solve(context, alpha, rank).weights;
    }
    std::vector<Index> chosen;
    const std::vector<Index>& test = splits_[index].test;
    for (Index k = 0; k < std::ssize(test); k += stride) chosen.push_back(test[k]);
    parts[index] = score_rows(context, solver.problem(), whole_.problem(), weights, features_,
                              data_.select(chosen));
    parts[index].rows = chosen;
    if (emphasis_.size() > 0) parts[index].emphasise(emphasis_(chosen));
    if (splits_.size() == 1) whole_.start_from(std::move(weights));
  });

  rows = 0;
  for (const HeldOut& part : parts) rows += part.weights.size();
  HeldOut all{RowMatrix(rows, outputs), RowMatrix(rows, outputs), Vector(rows)};
  Index first = 0;
  for (const HeldOut& part : parts) {
    const Index size = part.weights.size();
    all.scores.middleRows(first, size) = part.scores;
    all.targets.middleRows(first, size) = part.targets;
    all.weights.segment(first, size) = part.weights;
    all.rows.insert(all.rows.end(), part.rows.begin(), part.rows.end());
    all.distinct_rows += part.distinct_rows;
    first += size;
  }
  return all;
}

}  // namespace

std::unique_ptr<Validator> cross_validation(const Context& context, Solver& whole,
                                            const Features& features, const Dataset& data,
                                            const Vector& emphasis,
                                            const std::vector<Split>& splits,
                                            std::unique_ptr<SummedSplit> summed,
                                            bool shares_alpha) {
  require(!splits.empty(), "cv gave no splits.");
  auto validator =
      std::make_unique<CrossValidation>(whole, features, data, emphasis, splits, shares_alpha);
  if (summed) validator->adopt(context, std::move(*summed));
  return validator;
}

}  // namespace randnet
