#include "validation/spectral_fold.hpp"

namespace randnet {
namespace {

std::unique_ptr<PathSolver> solver_without(const Context& context, const PathSolver& whole,
                                           const ValidationSet& set, const Split& split) {
  FoldMoments fold = fold_moments(context, set.features, set.data, whole.system().moments(), split,
                                  Subtraction::in_place);
  return fold_solver(context, whole, std::move(fold.train));
}

}  // namespace

SpectralFold::SpectralFold(const Context& context, PathSolver& whole, const ValidationSet& set,
                           const Split& split)
    : own(set.plan.by_leverages ? nullptr : solver_without(context, whole, set, split)),
      solver(own ? *own : whole),
      share(alpha_share(set, solver, whole)) {
  // Alphas are compared on the same cells, of which a few million are plenty.
  const Index most = std::clamp<Index>((Index{1} << 21) / whole.system().outputs(), 2048, 8192);
  rows = evenly_thinned(split.test, most);
  const Dataset test = set.data.select(rows);
  features = in_eigenbasis(context, solver, set.features, test);
  weights = test.read_weights();
  if (set.plan.importance_weights.size() > 0)
    weights.array() *= set.plan.importance_weights(rows).array();
}

RowMatrix in_eigenbasis(const Context& context, PathSolver& solver, const Features& features,
                        const Dataset& data) {
  constexpr Index kRows = 2048;
  const Spectrum& spectrum = solver.diagonalise(context);
  const Matrix of_dual = spectrum.of_rows ? solver.resolved_eigenvectors(context) : Matrix();
  RowMatrix rotated = large_matrix(data.rows(), spectrum.values.size());
  for (Index first = 0; first < data.rows(); first += kRows) {
    RowMatrix block = features_for_moments(context, features, data.slice(first, kRows));
    block.rowwise() -= solver.system().feature_origin();
    gemm<double>(context, rotated.middleRows(first, block.rows()), block,
                 spectrum.of_rows ? of_dual : spectrum.vectors);
  }
  return rotated;
}

}  // namespace randnet
