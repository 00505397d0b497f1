#include "validation/masked_folds.hpp"

#include <unordered_map>

#include "support/products.hpp"
#include "validation/spectral_fold.hpp"
#include "validation/validator.hpp"

namespace randnet {
namespace {

// The weight that each row of `incomplete`, whose keys are distinct, has in a split's training
// rows.
Vector training_weights(const Context& context, const Dataset& incomplete, const Dataset& data,
                        const Split& split) {
  std::unordered_map<std::uint64_t, Index> places;
  for (const std::uint64_t key : row_keys(context, incomplete))
    places.emplace(key, std::ssize(places));
  const Dataset named = data.select(split.train ? *split.train : split.test);
  const Vector weights = named.read_weights(), all = incomplete.read_weights();
  Vector sums = Vector::Zero(incomplete.rows());
  for (Index row = 0; const std::uint64_t key : row_keys(context, named)) {
    if (const auto found = places.find(key); found != places.end()) {
      sums[found->second] += weights[row];
    }
    ++row;
  }
  return split.train ? sums : (all - sums).cwiseMax(0);
}

class MaskedFolds final : public Validator {
 public:
  MaskedFolds(const Context& context, PathSolver& whole, MaskedSolver& masked_whole,
              const ValidationSet& set, const Dataset& incomplete)
      : whole_(whole), masked_whole_(masked_whole), set_(set), folds_(set.plan.splits.size()) {
    for_folds(context, whole, std::ssize(folds_), [&](Index index) {
      folds_[index] = std::make_unique<MaskedFold>(context, whole, set, index, incomplete);
    });
    known_weights_.setZero(whole.system().outputs());
    for (const auto& fold : folds_) known_weights_ += fold->known.colwise().sum();
  }

  std::vector<PathPoint> evaluate(const Context& context, std::span<const double> alphas,
                                  std::optional<Index> /*rank*/) override {
    std::vector<PathPoint> points;
    for (const double alpha : alphas) {
      const double error = squared_errors(context, alpha).sum() / known_weights_.sum();
      // As in cross_validation.cpp, the path of one split describes the fit on its training rows.
      const bool single = folds_.size() == 1;
      const MaskedEstimate found =
          single ? folds_[0]->last : masked_whole_.estimate(context, {alpha}, Effort::rough);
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
      parts.push_back(unscored_hold_out(context, set_, fold->rows));
      parts.back().scores = fold->scores(context, strength);
    }
    return joined(parts);
  }

  [[nodiscard]] bool is_cheap() const override { return false; }

 private:
  struct MaskedFold : SpectralFold {
    MaskedFold(const Context& context, PathSolver& whole, const ValidationSet& set, Index index,
               const Dataset& incomplete)
        : SpectralFold(context, whole, set, set.plan.splits[index]),
          masked(context, solver,
                 incomplete_rows(
                     context, solver, set.features, incomplete,
                     training_weights(context, incomplete, set.data, set.plan.splits[index]))),
          targets(set.data.select(rows).read_targets()),
          known(weights.asDiagonal() *
                (1 - set.data.select(rows).read_missing().array()).matrix()) {}

    Matrix scores(const Context& context, const Strength& strength) {
      last = masked.estimate(context, strength.times(share), Effort::rough);
      return multiply(context, features, last.estimate.coordinates).rowwise() +
             (solver.system().target_origin() + last.intercept_shift);
    }

    MaskedSolver masked;
    MaskedEstimate last;
    Matrix targets;
    Matrix known;  // the weight of each cell, which is 0 where it is missing
  };

  RowVector squared_errors(const Context& context, double alpha) {
    Matrix sums(folds_.size(), known_weights_.size());
    for_folds(context, whole_, sums.rows(), [&](Index index) {
      MaskedFold& fold = *folds_[index];
      const Matrix residuals = fold.scores(context, {alpha}) - fold.targets;
      sums.row(index) = residuals.cwiseAbs2().cwiseProduct(fold.known).colwise().sum();
    });
    return sums.colwise().sum();
  }

  PathSolver& whole_;
  MaskedSolver& masked_whole_;
  const ValidationSet& set_;
  std::vector<std::unique_ptr<MaskedFold>> folds_;
  RowVector known_weights_;
};

}  // namespace

IncompleteRows incomplete_rows(const Context& context, PathSolver& solver, const Features& features,
                               const Dataset& incomplete, Vector weights) {
  RowVector imputed = incomplete.fill;
  if (incomplete.target_scales.size() > 0) imputed.array() *= incomplete.target_scales.array();
  return {in_eigenbasis(context, solver, features, incomplete), std::move(weights),
          incomplete.read_missing(), imputed};
}

std::unique_ptr<Validator> masked_folds(const Context& context, PathSolver& whole,
                                        MaskedSolver& masked_whole, const ValidationSet& set,
                                        const Dataset& incomplete) {
  return std::make_unique<MaskedFolds>(context, whole, masked_whole, set, incomplete);
}

}  // namespace randnet
