#include "layer/draw.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "support/decompositions.hpp"
#include "support/random.hpp"

namespace randnet {
namespace {

// Keeps the biases and the weights apart under one seed.
constexpr std::uint64_t kBiasSalt = 0xb1a5b1a5b1a5b1a5ULL;
// A few inputs padded to a tiny block would give only a few distinct units.
constexpr Index kSmallestHadamardBlock = 64;
constexpr int kPairAttempts = 1000;

double draw_entry(Random& random, Distribution distribution) {
  if (distribution == Distribution::gaussian) return random.normal();
  if (distribution == Distribution::uniform) return random.uniform();
  const Index face = random.below(6);
  if (face > 1) return 0;
  return face == 0 ? std::numbers::sqrt3 : -std::numbers::sqrt3;
}

// Zeroes `unit` outside a rectangle with sides from a sixth to a half of the image's, and returns
// the share of the image that is left.
double confine_to_patch(Random& random, const ImageShape& image, RowVector& unit) {
  const auto span = [&](Index size) {
    const Index shortest = std::min(size, std::max(size / 6, Index{2}));
    const Index length = shortest + random.below(std::max(size / 2 - shortest, Index{0}) + 1);
    return std::pair(random.below(size - length + 1), length);
  };
  const auto [top, height] = span(image.height);
  const auto [left, width] = span(image.width);
  Eigen::Map<RowMatrix> pixels(unit.data(), image.height, image.width);
  const RowMatrix patch = pixels.block(top, left, height, width);
  pixels.setZero().block(top, left, height, width) = patch;
  return static_cast<double>(patch.size()) / static_cast<double>(unit.size());
}

// Calls fill(unit number, its random stream, its weights) for every unit.
RowMatrix draw_units(const Context& context, const Draw& draw,
                     const std::function<void(Index, Random&, RowVector&)>& fill) {
  require(!draw.image || draw.image->height * draw.image->width == draw.inputs,
          "image_shape does not match the number of features.");
  constexpr Index kTogether = 16;  // two cache lines of each row
  RowMatrix weights(draw.inputs, draw.units);
  context.parallel_for(ceil_div(draw.units, kTogether), [&](Index index, int) {
    const Index first = index * kTogether;
    Matrix units(draw.inputs, std::min(kTogether, draw.units - first));
    RowVector unit(draw.inputs);
    for (Index j = 0; j < units.cols(); ++j) {
      Random random(draw.seed, first + j);
      fill(first + j, random, unit);
      units.col(j) = unit;
    }
    weights.middleCols(first, units.cols()) = units;
  });
  return weights;
}

}  // namespace

RowMatrix draw_independent(const Context& context, const Draw& draw, Distribution distribution) {
  return draw_units(context, draw, [&](Index, Random& random, RowVector& unit) {
    for (double& entry : unit) entry = draw.scale * draw_entry(random, distribution);
    if (draw.image) unit /= std::sqrt(confine_to_patch(random, *draw.image, unit));
  });
}

RowMatrix draw_orthogonal(const Context& context, const Draw& draw) {
  // The polar factor of a Gaussian matrix is uniform, and free of LAPACK's choice of signs.
  const Draw plain{draw.seed, draw.inputs, draw.units, 1, std::nullopt};
  const Svd parts = svd(context, draw_independent(context, plain, Distribution::gaussian));
  const double length = std::sqrt(static_cast<double>(std::max(draw.inputs, draw.units)));
  RowMatrix weights(draw.inputs, draw.units);
  gemm<double>(context, weights, parts.left, parts.right.transpose(), draw.scale * length);
  return weights;
}

RowMatrix draw_hadamard(const Draw& draw) {
  const auto size = static_cast<Index>(
      std::bit_ceil(static_cast<std::size_t>(std::max(draw.inputs, kSmallestHadamardBlock))));
  RowMatrix signs(kHadamardRounds * ceil_div(draw.units, size), size);
  for (Index row = 0; row < signs.rows(); ++row) {
    Random random(draw.seed, row);
    // Three transforms stretch by size^1.5, and entries of mean square 1 need size^0.5.
    const double level = row % kHadamardRounds == 0 ? draw.scale / static_cast<double>(size) : 1;
    for (double& sign : signs.row(row)) sign = random.below(2) == 0 ? level : -level;
  }
  return signs;
}

RowVector draw_bias(const Draw& draw, Activation activation, double spread) {
  RowVector bias(draw.units);
  for (Index j = 0; j < draw.units; ++j) {
    Random random(draw.seed ^ kBiasSalt, j);
    bias[j] = activation == Activation::sin ? std::numbers::pi * random.uniform()
                                            : spread * random.normal();
  }
  return bias;
}

PairedUnits draw_pairs(const Context& context, const Draw& draw, const RowMatrix& rows,
                       const std::vector<Index>& groups) {
  const Index count = rows.rows();
  require(count > 0 && count == std::ssize(groups) && rows.cols() == draw.inputs,
          "weights='pairs' needs a target for each row.");
  // The rows of each group, so that a rare group is found as surely as a common one.
  std::vector<std::pair<Index, Index>> sorted(count);
  for (Index i = 0; i < count; ++i) sorted[i] = {groups[i], i};
  std::sort(sorted.begin(), sorted.end());
  require(sorted.front().first != sorted.back().first,
          "weights='pairs' needs rows with different targets, but all targets are the same.");
  const auto outside_group = [&](Random& random, Index group) {
    const auto first = std::lower_bound(sorted.begin(), sorted.end(), std::pair(group, Index{0}));
    const Index size = std::lower_bound(first, sorted.end(), std::pair(group, count)) - first;
    const Index position = random.below(count - size);
    return sorted[position < first - sorted.begin() ? position : position + size].second;
  };

  RowVector bias(draw.units);
  RowMatrix weights = draw_units(context, draw, [&](Index j, Random& random, RowVector& unit) {
    for (int attempt = 0; attempt < kPairAttempts; ++attempt) {
      const Index from = random.below(count);
      const Index to = outside_group(random, groups[from]);
      unit = rows.row(to) - rows.row(from);
      if (draw.image) confine_to_patch(random, *draw.image, unit);
      if (unit.squaredNorm() < 1e-200) continue;
      unit *= 2 * draw.scale / unit.squaredNorm();
      bias[j] = -unit.dot(rows.row(to) + rows.row(from)) / 2;
      return;
    }
    require(false, "weights='pairs' found no rows with different targets and different inputs.");
  });
  return {std::move(weights), std::move(bias)};
}

}  // namespace randnet
