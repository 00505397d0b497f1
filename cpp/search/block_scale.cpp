// Each pair of penalties would need a factorisation. But the solutions for all pairs lie near one
// small subspace: that of the solutions and their derivatives at two pairs far apart. So there are
// two factorisations, and the whole grid is searched within the subspace.
#include "search/block_scale.hpp"

#include <array>

#include "splits/sample_splitter.hpp"
#include "support/cholesky.hpp"
#include "support/decompositions.hpp"
#include "support/random.hpp"

namespace randnet {
namespace {

constexpr Index kMostSearchedOutputs = 3;
// Ridges are in units of the mean variance of a block's features: at 1, a single feature fitted on
// one row is shrunk by half.
constexpr double kLeastRidge = 1.0 / 128;
constexpr int kRidgeDoublings = 24;
// A choice on few rows is noisy, so leaving the scale 1 must lower the error by this many rows'
// worth, times log2(scale)^2.
constexpr double kPriceOfChange = 0.25;

struct BlockRidges {
  double rest, own;
};

// The columns of all other blocks, and then those of the block itself.
using Columns = std::array<std::vector<Index>, 2>;

Columns columns_of(const Block& block, Index width) {
  Columns columns;
  for (Index j = 0; j < width; ++j) {
    columns[block.first <= j && j < block.first + block.width ? 1 : 0].push_back(j);
  }
  return columns;
}
constexpr std::array<BlockRidges, 2> kFactoredAt{{{0.25, 500}, {60, 5000}}};

// Orthonormal combinations of the outputs that stand for them all.
Matrix searched_outputs(const Context& context, const Rows& targets) {
  const Index outputs = targets.cols();
  // The columns of classes add up to 1.
  const Index constant = targets.layout() == Rows::Layout::labels ? 1 : 0;
  Random random(0, 0);
  Matrix mixing(outputs, std::min(outputs - constant, kMostSearchedOutputs));
  for (double& entry : mixing.reshaped()) entry = random.normal();
  return orthonormalize(context, std::move(mixing),
                        Matrix::Constant(outputs, constant, 1 / std::sqrt(outputs)));
}

// The ridge solutions for `cross`, and the directions in which they move with either ridge. They
// only span a basis, so floats will do.
Matrix solution_directions(const Context& context, Symmetric& gram, const Matrix& cross,
                           const Columns& columns, BlockRidges ridges) {
  const Index width = gram.size();
  const Vector diagonal = gram.diagonal();
  Vector raised = diagonal;
  raised(columns[1]).array() += ridges.own - ridges.rest;
  gram.set_diagonal(raised);
  const auto factor = Cholesky<float>::factor(context, gram, ridges.rest, kCholeskySlack);
  gram.set_diagonal(diagonal);
  if (!factor) return {width, 0};

  Matrix found = factor->solve(context, cross), last = found;
  // With one output the basis is so small that second derivatives cost little.
  for (int order = 0; order < (cross.cols() == 1 ? 2 : 1); ++order) {
    Matrix parts = Matrix::Zero(width, 2 * last.cols());
    for (Index first = 0; const std::vector<Index>& rows : columns) {
      parts(rows, Eigen::seqN(std::exchange(first, last.cols()), last.cols())) =
          last(rows, Eigen::placeholders::all);
    }
    last = factor->solve(context, parts);
    found.conservativeResize(Eigen::NoChange, found.cols() + last.cols());
    found.rightCols(last.cols()) = last;
  }
  return found;
}

// An orthonormal basis. Each vector lies within the block or within the rest, since their weights
// differ by orders of magnitude. Also gives the number of the rest's vectors, which come first.
std::pair<Matrix, Index> search_basis(const Context& context, Symmetric& gram, const Matrix& cross,
                                      const Columns& columns, BlockRidges unit) {
  std::array<Matrix, 2> bases{Matrix(columns[0].size(), 0), Matrix(columns[1].size(), 0)};
  for (const BlockRidges& at : kFactoredAt) {
    const Matrix directions = solution_directions(context, gram, cross, columns,
                                                  {at.rest * unit.rest, at.own * unit.own});
    for (Index k = 0; Matrix& basis : bases) {
      Matrix part = directions(columns.at(k++), Eigen::placeholders::all);
      for (auto column : part.colwise()) column.stableNormalize();
      const Matrix added = orthonormalize(context, std::move(part), basis);
      basis.conservativeResize(Eigen::NoChange, basis.cols() + added.cols());
      basis.rightCols(added.cols()) = added;
    }
  }
  Matrix both = Matrix::Zero(gram.size(), bases[0].cols() + bases[1].cols());
  both(columns[0], Eigen::seqN(0, bases[0].cols())) = bases[0];
  both(columns[1], Eigen::seqN(bases[0].cols(), bases[1].cols())) = bases[1];
  return {std::move(both), bases[0].cols()};
}

// The squared error of centred scores B x on some rows is t + x'(system x - 2 sides), where B is
// the basis and t the total sum of squares.
struct Projected {
  Matrix system, sides;
};

// The problem within `basis`, on the training rows and on the test rows.
std::pair<Projected, Projected> project(const Context& context, const Moments& total,
                                        const Moments& train, const Moments& test,
                                        const Matrix& basis, const Matrix& mixing) {
  const auto within = [&](const Matrix& columns) {
    return multiply(context, basis.transpose(), columns);
  };
  const Matrix trained = within(train.gram.times(context, basis));
  const Matrix shift = within((test.feature_mean - train.feature_mean).transpose());
  const Matrix between =
      train.weight * test.weight / total.weight * gram(context, shift.transpose());
  return {{trained, within(multiply(context, train.cross, mixing))},
          {within(total.gram.times(context, basis)) - trained - between,
           within(multiply(context, test.cross, mixing))}};
}

}  // namespace

BlockChoice choose_block_scale(const Context& context, const Moments& moments,
                               const Features& features, const Block& block, const Dataset& rows,
                               const RowVector& target_scales) {
  const std::vector<Index> held = honest_rows(rows, features.map()->partition());
  if (std::ssize(held) < kFewestSampledRows || std::ssize(held) == rows.rows()) return {};
  const Dataset test_rows = rows.select(held);
  const std::optional<Moments> summed =
      moments.rows ? std::optional(as_sums(context, moments)) : std::nullopt;
  const Moments& total = summed ? *summed : moments;
  auto fold = std::make_unique<FoldMoments>(
      fold_moments(context, features, rows, total, {held}, Subtraction::in_place));
  Moments& train = fold->train;

  Matrix mixing = searched_outputs(context, rows.targets);
  if (target_scales.size() > 0) mixing = target_scales.asDiagonal() * mixing;
  RowMatrix test_targets = multiply(context, test_rows.read_targets(), mixing);
  const Vector test_weights = test_rows.read_weights();
  centre<double>(test_targets, test_weights);
  const double total_squares = column_squares(test_targets, test_weights).sum();

  const Columns columns = columns_of(block, total.width());
  const Vector diagonal = train.gram.diagonal();
  const double rows_trained =
      static_cast<double>(rows.rows()) * train.weight / rows.read_weights().sum();
  std::vector<Index> usual = columns[0];  // unbounded features may be far larger
  for (const Block& other : features.map()->blocks()) {
    if (other.is_bounded()) continue;
    std::erase_if(usual,
                  [&](Index j) { return other.first <= j && j < other.first + other.width; });
  }
  const BlockRidges unit{Vector(diagonal(usual)).mean() / rows_trained,
                         Vector(diagonal(columns[1])).mean() / rows_trained};
  if (!(unit.rest > 0 && unit.own > 0)) return {};
  const auto [basis, of_rest] =
      search_basis(context, train.gram, multiply(context, train.cross, mixing), columns, unit);
  if (basis.cols() == 0) return {};
  const auto [trained, tested] = project(context, total, train, fold->test, basis, mixing);

  BlockChoice best;
  double least = kInfinity;
  for (const double scale : block.penalty_scales) {
    Vector scales = Vector::Constant(basis.cols(), scale);
    scales.head(of_rest).setOnes();
    const Eigenpairs pairs =
        eigenpairs(context, scales.asDiagonal() * trained.system * scales.asDiagonal());
    const Matrix axes = scales.asDiagonal() * pairs.vectors;
    const Matrix sides = multiply(context, axes.transpose(), trained.sides);
    const double price =
        kPriceOfChange * std::pow(std::log2(scale), 2) / static_cast<double>(held.size());
    for (int doublings = 0; doublings <= kRidgeDoublings; ++doublings) {
      const double ridge = std::ldexp(kLeastRidge * unit.rest, doublings);
      const Matrix along = sides.array().colwise() / (pairs.values.array().max(0) + ridge);
      const Matrix weights = multiply(context, axes, along);
      const double error = total_squares + dot(weights, multiply(context, tested.system, weights) -
                                                            2 * tested.sides);
      if (!(error * (1 + price) < least)) continue;
      least = error * (1 + price);
      best.scale = scale;
      best.guess = {ridge, along.norm() / std::sqrt(along.cols())};
    }
  }
  best.fold = std::move(fold);
  return best;
}

}  // namespace randnet
