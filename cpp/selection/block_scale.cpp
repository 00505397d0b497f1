// Each pair of penalties would need a factorisation. But the solutions for all pairs lie near one
// small subspace: that of the solutions and their derivatives at two pairs far apart. So there are
// two factorisations, and the whole grid is searched within the subspace.
#include "selection/block_scale.hpp"

#include <Eigen/Cholesky>

#include "features/table/lesson.hpp"
#include "moments/accumulate.hpp"
#include "selection/splits.hpp"
#include "support/cholesky.hpp"
#include "support/decompositions.hpp"
#include "support/random.hpp"

namespace randnet {
namespace {

constexpr Index kMostSearchedOutputs = 3;
constexpr int kDerivatives = 2;

struct BlockRidges {
  double first, second;
};

// The ridge solutions for `cross`, and the directions in which they move with either ridge.
Matrix solution_directions(const Context& context, Symmetric& gram, const Matrix& cross,
                           Index links, BlockRidges ridges) {
  const Index width = gram.size();
  const Vector diagonal = gram.diagonal();
  const auto set_diagonal = [&](const Vector& values) {
    for (Index i = 0; i * kTileSide < width; ++i) gram.tile(i, i).diagonal() = gram.part(values, i);
  };
  Vector raised = diagonal;
  raised.head(width - links).array() += ridges.first;
  raised.tail(links).array() += ridges.second;
  set_diagonal(raised);
  const auto factor = Cholesky<double>::factor(context, gram, 0);
  set_diagonal(diagonal);
  if (!factor) return {width, 0};

  Matrix latest = factor->solve(context, cross), found = latest;
  for (int order = 0; order < knob("deriv", kDerivatives); ++order) {
    Matrix parts = Matrix::Zero(width, 2 * latest.cols());
    parts.topLeftCorner(width - links, latest.cols()) = latest.topRows(width - links);
    parts.bottomRightCorner(links, latest.cols()) = latest.bottomRows(links);
    latest = factor->solve(context, parts);
    found.conservativeResize(Eigen::NoChange, found.cols() + latest.cols());
    found.rightCols(latest.cols()) = latest;
  }
  return found;
}

}  // namespace

double choose_block_scale(const Context& context, const Moments& moments, const Features& features,
                          const Dataset& rows) {
  const FeatureMap& map = *features.map();
  std::vector<Index> held;
  for (Index row = 0;
       const Index part : parts_of_rows(rows.inputs, std::max(map.reserves_one_in(), Index{1}))) {
    if (part == 0) held.push_back(row);
    ++row;
  }
  if (std::ssize(held) < kFewestSampledRows || std::ssize(held) == rows.rows() ||
      knob("search", 1) == 0)
    return 1;
  const Moments test = accumulate(context, features, rows.select(held), Storage::sums);
  Moments train = subtract(context, moments.rows ? as_sums(context, moments) : moments, test);

  Matrix mixing =
      Matrix::Identity(moments.outputs(), std::min(moments.outputs(), kMostSearchedOutputs));
  Random random(0, 0);
  if (mixing.rows() > mixing.cols()) {
    for (double& entry : mixing.reshaped()) entry = random.normal();
  } else if (rows.targets.layout() == Rows::Layout::labels) {
    mixing = mixing.rightCols(mixing.cols() - 1).eval();  // the classes' columns add up to 1
  }
  const Matrix cross = multiply(context, train.cross, mixing);
  const Index links = map.links(), units = train.width() - links;
  const Vector diagonal = train.gram.diagonal();
  // A ridge of 1 in these units halves the weight of a lone feature that has one row.
  const double rows_trained =
      static_cast<double>(rows.rows()) * train.weight / rows.read_weights().sum();
  const BlockRidges unit{diagonal.head(units).mean() / rows_trained,
                         diagonal.tail(links).mean() / rows_trained};
  if (!(unit.first > 0 && unit.second > 0)) return 1;
  Matrix basis(train.width(), 0);
  for (const BlockRidges& at : {BlockRidges{knob("a1", 1), knob("b1", 500)},
                                BlockRidges{knob("a2", 300), knob("b2", 5000)}}) {
    Matrix directions = solution_directions(context, train.gram, cross, links,
                                            {at.first * unit.first, at.second * unit.second});
    // The blocks' weights differ by orders of magnitude, so each gets its own directions.
    for (const bool is_first : {true, false}) {
      Matrix part = directions;
      (is_first ? part.bottomRows(links) : part.topRows(units)).setZero();
      for (auto column : part.colwise()) column.stableNormalize();
      const Matrix added = orthonormalize(context, std::move(part), basis);
      basis.conservativeResize(Eigen::NoChange, basis.cols() + added.cols());
      basis.rightCols(added.cols()) = added;
    }
  }
  if (basis.cols() == 0) return 1;

  const auto within = [&](const Matrix& columns) {
    return multiply(context, basis.transpose(), columns);
  };
  const Matrix system = within(train.gram.times(context, basis)), sides = within(cross);
  const Matrix of_first = gram(context, basis.topRows(units)),
               of_second = gram(context, basis.bottomRows(links));
  const Matrix test_system = within(test.gram.times(context, basis));
  const Matrix test_sides = within(multiply(context, test.cross, mixing));
  const double energy = test.target_squares.dot(mixing.rowwise().squaredNorm());

  double best = 1, least = kInfinity;
  for (const double scale : map.link_scales()) {
    for (double ridge = 0.01; ridge < 1e5; ridge *= 2) {
      const Matrix penalty = ridge * unit.first * (of_first + of_second / (scale * scale));
      const Matrix weights = (system + penalty).llt().solve(sides);
      const double error =
          energy + dot(weights, multiply(context, test_system, weights) - 2 * test_sides);
      // Few rows choose noisily, so they must show a reason to leave the layer's own scale.
      const double doubt =
          knob("doubt", 0.25) * std::pow(std::log2(scale), 2) / static_cast<double>(held.size());
      if (error * (1 + doubt) < least) {
        least = error * (1 + doubt);
        best = scale;
      }
    }
  }
  if (knob("show", 0) > 0) fprintf(stderr, "[%g]", best);
  return best;
}

}  // namespace randnet
