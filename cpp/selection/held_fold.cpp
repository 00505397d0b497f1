#include "selection/held_fold.hpp"

#include "moments/accumulate.hpp"

namespace randnet {
namespace {

std::unique_ptr<Solver> solver_without(const Context& context, const Solver& whole,
                                       const Trial& trial, const Split& split) {
  const Moments& total = whole.problem().moments();
  auto train = std::make_shared<Moments>(
      split.train ? accumulate(context, trial.features, trial.data.select(*split.train))
                  : subtract(context, total,
                             accumulate_to_subtract(context, trial.features,
                                                    trial.data.select(split.test), total)));
  require(train->weight > 0 && !split.test.empty(), kEmptySplit);
  return std::make_unique<Solver>(context, std::move(train), whole.options());
}

}  // namespace

HeldFold::HeldFold(const Context& context, Solver& whole, const Trial& trial, const Split& split)
    : own(trial.goes_singly ? nullptr : solver_without(context, whole, trial, split)),
      solver(own ? *own : whole) {
  if (trial.shares_alpha) {
    alpha_share = solver.problem().moments().weight / whole.problem().moments().weight;
  }
  // Alphas are compared on the same cells, of which a few million are plenty.
  const Index most = std::clamp<Index>((Index{1} << 21) / whole.problem().outputs(), 2048, 8192);
  rows = evenly_thinned(split.test, most);
  const Dataset test = trial.data.select(rows);
  features = in_eigenbasis(context, solver, trial.features, test.inputs);
  weights = test.read_weights();
  if (trial.emphasis.size() > 0) weights.array() *= trial.emphasis(rows).array();
}

RowMatrix in_eigenbasis(const Context& context, Solver& solver, const Features& features,
                        const Rows& x) {
  constexpr Index kRows = 2048;
  const Spectrum& spectrum = solver.diagonalise(context);
  const Matrix of_dual = spectrum.of_rows ? solver.resolved_eigenvectors(context) : Matrix();
  RowMatrix turned = large_matrix(x.rows(), spectrum.values.size());
  for (Index first = 0; first < x.rows(); first += kRows) {
    RowMatrix block = features_for_moments(context, features, x.slice(first, kRows));
    block.rowwise() -= solver.problem().feature_origin();
    gemm<double>(context, turned.middleRows(first, block.rows()), block,
                 spectrum.of_rows ? of_dual : spectrum.vectors);
  }
  return turned;
}

void for_folds(const Context& context, const Solver& whole, Index folds,
               const std::function<void(Index)>& visit) {
  if (whole.problem().dimension() <= 1200 && folds > 1) {
    return context.parallel_for(folds, [&](Index index, int) { visit(index); });
  }
  for (Index index = 0; index < folds; ++index) visit(index);
}

}  // namespace randnet
