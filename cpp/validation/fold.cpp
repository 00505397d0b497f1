#include "validation/fold.hpp"

#include "moments/accumulate.hpp"
#include "system/dual_system.hpp"

namespace randnet {

FoldMoments fold_moments(const Context& context, const Features& features, const Dataset& data,
                         const Moments& total, const Split& split, Subtraction subtraction) {
  FoldMoments fold{split.test};
  if (split.train) {
    fold.train = accumulate(context, features, data.select(*split.train));
  } else if (subtraction == Subtraction::in_products) {
    fold.test = accumulate(context, features, data.select(split.test), Storage::rows);
    fold.train = subtract_all_but_gram(context, total, fold.test);
  } else {
    fold.test = accumulate_to_subtract(context, features, data.select(split.test), total);
    fold.train = subtraction == Subtraction::in_place && !total.rows
                     ? subtract_in_place(context, total, fold.test)
                     : subtract(context, total, fold.test);
  }
  require(fold.train.weight > 0 && !split.test.empty(), kEmptySplit);
  return fold;
}

std::unique_ptr<PathSolver> fold_solver(const Context& context, const PathSolver& whole,
                                        Moments train) {
  const SolverOptions& options = whole.options();
  auto system = system_of(context, std::make_shared<Moments>(std::move(train)),
                          options.fit_intercept, options.precision);
  return std::make_unique<PathSolver>(context, std::move(system), options);
}

double alpha_share(const ValidationSet& set, const PathSolver& fold, const PathSolver& whole) {
  if (!set.plan.shares_alpha) return 1;
  return fold.system().moments().weight / whole.system().moments().weight;
}

void for_folds(const Context& context, const PathSolver& whole, Index folds,
               const std::function<void(Index)>& visit) {
  if (whole.system().dimension() <= kLargestOnOneThread && folds > 1) {
    return context.parallel_for(folds, [&](Index index, int) { visit(index); });
  }
  for (Index index = 0; index < folds; ++index) visit(index);
}

}  // namespace randnet
