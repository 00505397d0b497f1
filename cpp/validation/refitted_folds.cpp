#include "validation/refitted_folds.hpp"

#include <algorithm>
#include <ranges>

#include "validation/fold.hpp"

namespace randnet {
namespace {

std::vector<Index> training_rows(const Split& split, Index rows) {
  if (split.train) return *split.train;
  std::vector<Index> rest;
  std::ranges::set_difference(std::views::iota(Index{0}, rows), split.test,
                              std::back_inserter(rest));
  return rest;
}

}  // namespace

Pass with_scales(Pass pass, Vector scales) {
  if (scales.isOnes(0)) return pass;
  return [pass = std::move(pass), scales = std::move(scales)](const Context& context,
                                                              LossQuery query) {
    query.coefficients.array().colwise() *= scales.array();
    LossSums sums = pass(context, query);
    sums.gradient.array().colwise() *= scales.head(sums.gradient.rows()).array();
    return sums;
  };
}

RefittedFolds::RefittedFolds(const Context& context, const LossProblem& whole,
                             const LossSolver& start, const ValidationSet& set, bool has_all_rows,
                             PassRows rows)
    : scales_(rows.scales), are_apart_(has_all_rows) {
  const auto kept = [&](const Dataset& data) {
    auto made =
        std::make_shared<KeptRows>(context, set.features, data, rows.origin, rows.most_bytes);
    rows.most_bytes -= made->bytes();
    return made;
  };
  const auto pass_over = [&](const std::shared_ptr<KeptRows>& some) {
    return with_scales(
        [some](const Context& own, const LossQuery& query) { return some->sums(own, query); },
        scales_);
  };
  std::vector<HeldOut> parts;
  for (Index first = 0; const Split& split : set.plan.splits) {
    const Dataset tested = set.data.select(split.test);
    const auto test = kept(tested);
    double weight = rows.weight - tested.read_weights().sum();
    Pass pass = [all = whole.pass, held = pass_over(test)](const Context& own,
                                                           const LossQuery& query) {
      LossSums sums = all(own, query);
      sums.add(held(own, query), -1);
      return sums;
    };
    std::shared_ptr<const CurvatureRows> curvature = whole.curvature;
    if (has_all_rows) {
      const Dataset trained = set.data.select(training_rows(split, set.data.rows()));
      weight = trained.read_weights().sum();
      const auto own = kept(trained);
      pass = pass_over(own);
      if (curvature && trained.rows() <= kMostCurvatureRows) {
        curvature = std::make_shared<CurvatureRows>(own, trained.read_weights(), scales_);
      }
    }
    require(weight > 0 && tested.rows() > 0, kEmptySplit);
    folds_.push_back({test,
                      {{std::move(pass), whole.preconditioner, whole.has_intercept, curvature},
                       start.loss(),
                       start.coefficients()},
                      set.plan.shares_alpha ? weight / rows.weight : 1,
                      first});
    parts.push_back(unscored_hold_out(context, set, split.test));
    first += tested.rows();
  }
  held_ = joined(parts);
  held_.targets = loss().targets_for(held_.targets);
  held_.scores.resize(0, 0);
}

std::vector<Matrix> RefittedFolds::coefficients() const {
  std::vector<Matrix> all(folds_.size());
  std::ranges::transform(folds_, all.begin(),
                         [](const Fold& fold) { return fold.solver.coefficients(); });
  return all;
}

double RefittedFolds::training_loss(const Context& context) {
  double total = 0;
  for (Fold& fold : folds_) total += fold.solver.sums(context).value;
  return total / static_cast<double>(folds_.size());
}

void RefittedFolds::start_from(const std::vector<Matrix>& coefficients) {
  for (std::size_t k = 0; k < folds_.size(); ++k) folds_[k].solver.start_from(coefficients[k]);
}

void RefittedFolds::set_widths(const RowVector& widths) {
  for (Fold& fold : folds_) fold.solver.set_widths(widths);
}

RowMatrix RefittedFolds::fit(const Context& context, Penalty penalty, double alpha) {
  RowMatrix scores(held_.targets.rows(), held_.targets.cols());
  const auto fit_fold = [&](Index k, int) {
    Fold& fold = folds_[k];
    fold.solver.approach(context, penalty, fold.alpha_share * alpha);
    const RowMatrix own =
        fold.test->scores(context, scales_.asDiagonal() * fold.solver.coefficients());
    scores.middleRows(fold.first, own.rows()) = own;
  };
  if (are_apart_ && folds_.size() > 1) {
    context.parallel_for(std::ssize(folds_), fit_fold);
  } else {
    context.serial_for(std::ssize(folds_), fit_fold);
  }
  return scores;
}

double RefittedFolds::error_of(RowMatrix scores) const {
  const auto outputs = static_cast<double>(loss().kind == LossKind::softmax ? 1 : scores.cols());
  return 2 * loss().differentiate(scores, held_.targets, held_.weights).value /
         (held_.weights.sum() * outputs);
}

}  // namespace randnet
