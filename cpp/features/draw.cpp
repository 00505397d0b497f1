#include "features/draw.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "features/hadamard_projection.hpp"
#include "support/buffer.hpp"
#include "support/decompositions.hpp"
#include "support/random.hpp"

namespace randnet {
namespace {

// Gives the biases other random streams than the weights, under one seed.
constexpr std::uint64_t kBiasSalt = 0xb1a5b1a5b1a5b1a5ULL;
// A few inputs padded to a tiny block would give only a few distinct units.
constexpr Index kSmallestHadamardBlock = 64;
constexpr int kPairAttempts = 1000;
// Of this many pairs and patches a unit takes the one of most contrast, which avoids blank margins.
constexpr int kPatchCandidates = 3;
// Smaller images have no detail to spare, so their units are plain patches of a difference.
constexpr Index kSmallestShapedSide = 16;

bool is_shaped(const ImageShape& image) {
  return std::min(image.height, image.width) >= kSmallestShapedSide;
}

double draw_entry(Random& random, Distribution distribution) {
  if (distribution == Distribution::gaussian) return random.normal();
  if (distribution == Distribution::uniform) return random.uniform();
  const Index face = random.below(6);
  if (face > 1) return 0;
  return face == 0 ? std::numbers::sqrt3 : -std::numbers::sqrt3;
}

struct Patch {
  Index top, left, height, width;

  [[nodiscard]] auto of(const ImageShape& image, RowVector& row) const {
    Eigen::Map<RowMatrix> pixels(row.data(), image.height, image.width);
    return Eigen::Map<RowMatrix, 0, Eigen::OuterStride<>>(&pixels(top, left), height, width,
                                                          Eigen::OuterStride<>(image.width));
  }
};

// A rectangle with sides from a sixth to a half of the image's.
Patch draw_patch(Random& random, const ImageShape& image) {
  const auto span = [&](Index size) {
    const Index shortest = std::min(size, std::max(size / 6, Index{2}));
    const Index length = shortest + random.below(std::max(size / 2 - shortest, Index{0}) + 1);
    return std::pair(random.below(size - length + 1), length);
  };
  const auto [top, height] = span(image.height);
  const auto [left, width] = span(image.width);
  return {top, left, height, width};
}

// Zeroes `unit` outside a random patch, and returns the share of the image that is left.
double confine_to_patch(Random& random, const ImageShape& image, RowVector& unit) {
  const Patch patch = draw_patch(random, image);
  const RowMatrix inside = patch.of(image, unit);
  patch.of(image, unit.setZero()) = inside;
  return static_cast<double>(inside.size()) / static_cast<double>(unit.size());
}

// Turns the difference of two images into a unit on `patch`. A 1-2-1 blur makes it tolerate small
// shifts, and a sum of zero makes it respond to shape and not to brightness.
void shape_on_patch(const ImageShape& image, const Patch& patch, RowVector& difference) {
  const Eigen::Map<const RowMatrix> pixels(difference.data(), image.height, image.width);
  const RowMatrix plain = patch.of(image, difference);
  RowMatrix shaped = plain;
  if (is_shaped(image)) {
    const auto across = [&](Index row, Index col) {
      const auto line = pixels.row(std::clamp(row, Index{0}, image.height - 1));
      return line[std::max(col - 1, Index{0})] + 2 * line[col] +
             line[std::min(col + 1, image.width - 1)];
    };
    for (Index i = 0; i < patch.height; ++i) {
      for (Index j = 0; j < patch.width; ++j) {
        const Index row = patch.top + i, col = patch.left + j;
        shaped(i, j) = (across(row - 1, col) + 2 * across(row, col) + across(row + 1, col)) / 16;
      }
    }
    shaped.array() -= shaped.mean();
  }
  // Images may differ only in what was just removed.
  const bool separates = shaped.cwiseProduct(plain).sum() > 0.01 * plain.squaredNorm();
  patch.of(image, difference.setZero()) = separates ? shaped : plain;
}

// Calls fill(unit number, its random stream, its weights) for every unit.
RowMatrix draw_units(const Context& context, const Draw& draw,
                     const std::function<void(Index, Random&, RowVector&)>& fill) {
  require(!draw.image || draw.image->height * draw.image->width == draw.inputs,
          "image_shape does not match the number of features.");
  constexpr Index kTogether = 16;  // two cache lines of each row
  RowMatrix weights = large_matrix(draw.inputs, draw.units);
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
    struct Candidate {
      Index from, to;
      Patch patch;
      double contrast;
    } best{};
    int wanted = draw.image && is_shaped(*draw.image) ? kPatchCandidates : 1;
    for (int attempt = 0; attempt < kPairAttempts && wanted > 0; ++attempt) {
      const Index from = random.below(count);
      const Index to = outside_group(random, groups[from]);
      unit = rows.row(to) - rows.row(from);
      const Patch patch = draw.image ? draw_patch(random, *draw.image) : Patch{};
      const double contrast =
          draw.image ? patch.of(*draw.image, unit).cwiseAbs2().mean() : unit.squaredNorm();
      if (contrast < 1e-200) continue;
      // The margin keeps rounding, which differs between CPUs, from settling a tie.
      if (contrast > (1 + 1e-9) * best.contrast) best = {from, to, patch, contrast};
      --wanted;
    }
    require(best.contrast > 0,
            "weights='pairs' found no rows with different targets and different inputs.");
    const auto from = rows.row(best.from), to = rows.row(best.to);
    unit = to - from;
    if (draw.image) shape_on_patch(*draw.image, best.patch, unit);
    unit *= 2 * draw.scale / unit.dot(to - from);
    bias[j] = -unit.dot(to + from) / 2;
  });
  return {std::move(weights), std::move(bias)};
}

}  // namespace randnet
