#include "selection/missing_targets.hpp"

#include <unordered_map>

#include "selection/held_fold.hpp"
#include "support/products.hpp"
#include "support/text.hpp"

namespace randnet {
namespace {

GapRows gap_rows(const Context& context, Solver& solver, const Features& features,
                 const Dataset& gaps, Vector weights) {
  RowVector fill = gaps.fill;
  if (gaps.target_scales.size() > 0) fill.array() *= gaps.target_scales.array();
  return {in_eigenbasis(context, solver, features, gaps.inputs), std::move(weights),
          gaps.read_missing(), fill};
}

// The weight that each row of `gaps`, whose keys differ, has in a split's training rows.
Vector training_weights(const Context& context, const Dataset& gaps, const Dataset& data,
                        const Split& split) {
  std::unordered_map<std::uint64_t, Index> places;
  for (const std::uint64_t key : row_keys(context, gaps)) places.emplace(key, std::ssize(places));
  const Dataset named = data.select(split.train ? *split.train : split.test);
  const Vector weights = named.read_weights(), all = gaps.read_weights();
  Vector sums = Vector::Zero(gaps.rows());
  for (Index row = 0; const std::uint64_t key : row_keys(context, named)) {
    if (const auto found = places.find(key); found != places.end()) {
      sums[found->second] += weights[row];
    }
    ++row;
  }
  return split.train ? sums : (all - sums).cwiseMax(0);
}

class AroundGaps final : public Validator {
 public:
  AroundGaps(const Context& context, Solver& whole, GapSolver& of_whole, const Trial& trial,
             const Dataset& gaps)
      : whole_(whole), of_whole_(of_whole), trial_(trial), folds_(trial.splits.size()) {
    for_folds(context, whole, std::ssize(folds_), [&](Index index) {
      folds_[index] = std::make_unique<GappedFold>(context, whole, trial, index, gaps);
    });
    known_weights_.setZero(whole.problem().outputs());
    for (const auto& fold : folds_) known_weights_ += fold->known.colwise().sum();
  }

  std::vector<PathPoint> evaluate(const Context& context, std::span<const double> alphas,
                                  std::optional<Index> /*rank*/) override {
    std::vector<PathPoint> points;
    for (const double alpha : alphas) {
      const double error = squared_errors(context, alpha).sum() / known_weights_.sum();
      // As in cross_validation.cpp, the path of one split describes the fit on its training rows.
      const bool single = folds_.size() == 1;
      const GapSolver::Found found =
          single ? folds_[0]->last : of_whole_.estimate(context, {alpha}, Effort::rough);
      points.push_back(
          describe(context, single ? folds_[0]->solver : whole_, alpha, found.estimate, 0));
      points.back().residual_norm = std::sqrt(found.certificate.loss);
      points.back().error = error;
    }
    return points;
  }

  Matrix errors_by_output(const Context& context, std::span<const double> alphas) override {
    Matrix errors(alphas.size(), known_weights_.size());
    for (Index k = 0; k < errors.rows(); ++k) {
      errors.row(k) =
          squared_errors(context, alphas[k]).cwiseQuotient(known_weights_.cwiseMax(1e-300));
    }
    return errors;
  }

  HeldOut predict(const Context& context, const Strength& strength) override {
    std::vector<HeldOut> parts;
    for (const auto& fold : folds_) {
      parts.push_back(held_rows(context, trial_, fold->rows));
      parts.back().scores = fold->scores(context, strength);
    }
    return joined(parts);
  }

  [[nodiscard]] bool is_cheap() const override { return false; }

 private:
  struct GappedFold : HeldFold {
    GappedFold(const Context& context, Solver& whole, const Trial& trial, Index index,
               const Dataset& gaps)
        : HeldFold(context, whole, trial, trial.splits[index]),
          around(context, solver,
                 gap_rows(context, solver, trial.features, gaps,
                          training_weights(context, gaps, trial.data, trial.splits[index]))),
          targets(trial.data.select(rows).read_targets()),
          known(weights.asDiagonal() *
                (1 - trial.data.select(rows).read_missing().array()).matrix()) {}

    Matrix scores(const Context& context, const Strength& strength) {
      last = around.estimate(context, strength.times(alpha_share), Effort::rough);
      return multiply(context, features, last.estimate.coordinates).rowwise() +
             (solver.problem().target_origin() + last.shift);
    }

    GapSolver around;
    GapSolver::Found last;
    Matrix targets, known;  // the weights of the cells
  };

  RowVector squared_errors(const Context& context, double alpha) {
    Matrix sums(folds_.size(), known_weights_.size());
    for_folds(context, whole_, sums.rows(), [&](Index index) {
      GappedFold& fold = *folds_[index];
      const Matrix misses = fold.scores(context, {alpha}) - fold.targets;
      sums.row(index) = misses.cwiseAbs2().cwiseProduct(fold.known).colwise().sum();
    });
    return sums.colwise().sum();
  }

  Solver& whole_;
  GapSolver& of_whole_;
  const Trial& trial_;
  std::vector<std::unique_ptr<GappedFold>> folds_;
  RowVector known_weights_;
};

}  // namespace

KnownTargets known_targets(const Moments& complete, const Dataset& gaps) {
  const RowMatrix weights =
      gaps.read_weights().asDiagonal() * (1 - gaps.read_missing().array()).matrix();
  KnownTargets known{weights.colwise().sum().array() + complete.weight};
  Index least = 0;
  if (!(known.weights.minCoeff(&least) > 0)) {
    throw std::invalid_argument(text("Column ", least, " of y has only missing values."));
  }
  // By way of one known value, so that a constant target stays exactly constant.
  const RowMatrix values = gaps.targets.read();
  known.means = complete.target_mean;
  for (Index j = 0; j < values.cols(); ++j) {
    Index heaviest = 0;
    if (weights.col(j).maxCoeff(&heaviest) == 0) continue;
    const double origin = values(heaviest, j);
    const double sum = weights.col(j).dot((values.col(j).array() - origin).matrix()) +
                       complete.weight * (complete.target_mean[j] - origin);
    known.means[j] = origin + sum / known.weights[j];
  }
  return known;
}

GapSolver gap_solver(const Context& context, Solver& filled, const Features& features,
                     const Dataset& gaps) {
  return {context, filled, gap_rows(context, filled, features, gaps, gaps.read_weights())};
}

std::unique_ptr<Validator> around_gaps(const Context& context, Solver& whole, GapSolver& of_whole,
                                       const Trial& trial, const Dataset& gaps) {
  return std::make_unique<AroundGaps>(context, whole, of_whole, trial, gaps);
}

}  // namespace randnet
