// Filters are random patches of the training images, whitened, as in Coates, Lee and Ng (2011).
#include <algorithm>
#include <numeric>

#include "features/convolution/draws.hpp"
#include "features/convolution/picture.hpp"
#include "features/convolution/pooled_map.hpp"
#include "features/outliers.hpp"
#include "support/decompositions.hpp"
#include "support/random.hpp"

namespace randnet {
namespace {

constexpr double kMostPixels = 48 * 48;
constexpr Index kLargestSide = 7;
constexpr Index kMostCells = 4;  // along a side
constexpr Index kFewestFilters = 8;
constexpr Index kPatchesDrawn = 10'000;
constexpr Index kCandidates = 4;
constexpr double kLeastVariance = 0.004;  // of a patch, where a channel's is 1
constexpr double kThreshold = 0.1;        // of responses whose root mean square is 1
constexpr PooledScaling kImageEvening{0.5, 0.5, 0.6};

// Random patches, each less its mean and divided by its contrast.
RowMatrix draw_patches(std::uint64_t seed, const Picture& picture,
                       const std::vector<RowMatrix>& images) {
  Random random(seed, 0);
  RowMatrix patches(kPatchesDrawn, std::ssize(picture.taps()));
  for (auto patch : patches.rowwise()) {
    const RowMatrix& image = images[random.below(std::ssize(images))];
    const Index top = random.below(picture.places_down());
    const double* start = image.data() + picture.start(top, random.below(picture.places_across()));
    for (Index k = 0; k < patch.size(); ++k) patch[k] = start[picture.taps()[k]];
    patch.array() -= patch.mean();
    patch /= std::sqrt(patch.cwiseAbs2().mean() + kLeastVariance);
  }
  return patches;
}

// A patch's probability is proportional to its squared norm, so that flat ones are passed over. Of
// a few candidates, the one that is least like any earlier filter is kept. The result has rows of
// length 1.
RowMatrix choose_patches(const Context& context, Random random, const RowMatrix& white,
                         Index count) {
  const Vector squares = white.rowwise().squaredNorm();
  std::vector<double> sums(squares.size());
  std::partial_sum(squares.begin(), squares.end(), sums.begin());
  RowMatrix chosen(count, white.cols());
  for (Index k = 0; k < count; ++k) {
    context.check_interrupt();
    const auto earlier = chosen.topRows(k).bottomRows(std::min(k, Index{1024}));
    double least = kInfinity;
    for (Index candidate = 0; candidate < kCandidates; ++candidate) {
      const double mark = (1 + random.uniform()) / 2 * sums.back();
      const RowVector patch = white.row(std::ranges::lower_bound(sums, mark) - sums.begin());
      const RowVector unit = patch.normalized();
      double likeness = 0;
      for (const auto other : earlier.rowwise())
        likeness = std::max(likeness, std::abs(other.dot(unit)));
      if (likeness > least - 1e-9) continue;
      least = likeness;
      chosen.row(k) = unit;
    }
  }
  return chosen;
}

// One filter in each column. The first is a patch's mean, to which the others are blind.
RowMatrix draw_filters(const Context& context, std::uint64_t seed, const RowMatrix& patches,
                       Index count) {
  const Matrix covariance = gram(context, patches) / static_cast<double>(patches.rows());
  const Eigenpairs pairs = eigenpairs(context, covariance);
  RowMatrix filters = RowMatrix::Zero(patches.cols(), count);
  if (pairs.values[0] > 1e-12) {
    // The whitening is only partial, since weaker directions are mostly noise.
    const Vector stretch = (pairs.values.array() + pairs.values.mean()).rsqrt();
    const Matrix whiten =
        multiply(context, Matrix(pairs.vectors * stretch.asDiagonal()), pairs.vectors.transpose());
    const RowMatrix chosen =
        choose_patches(context, Random(seed, 1), multiply(context, patches, whiten), count);
    filters = multiply(context, whiten, chosen.transpose());
    const Matrix spread = multiply(context, covariance, filters);
    filters /= std::sqrt(dot(filters, spread) / static_cast<double>(count));
  }
  filters.col(0).setConstant(1 / static_cast<double>(patches.cols()));
  return filters;
}

// A wild pixel would set the scale of all, and flatten the rest.
void clamp_outliers(const Context& context, std::vector<RowMatrix>& images) {
  constexpr Index kMostSorted = 20'000;
  const Index pixels = images[0].rows(), total = std::ssize(images) * pixels;
  ColumnStatistics all;
  for (const RowMatrix& image : images) {
    all.add(column_statistics(context, Rows::dense("X", image), std::nullopt));
  }
  Random random(0, 0);
  RowMatrix some(std::min(total, kMostSorted), images[0].cols());
  for (auto pixel : some.rowwise()) {
    const Index place = random.below(total);
    pixel = images[place / pixels].row(place % pixels);
  }
  const Rows rows = Rows::dense("X", some);
  const ColumnStatistics bulk = without_outliers(all, {rows, rows});
  for (RowMatrix& image : images) {
    for (auto pixel : image.rowwise()) pixel = pixel.cwiseMax(bulk.minimum).cwiseMin(bulk.maximum);
  }
}

RowVector tile_edges(Index places, Index cells) {
  RowVector edges(cells + 2);
  for (Index k = 0; k < edges.size(); ++k) {
    const Index edge = (2 * k * places + cells + 1) / (2 * cells + 2);
    edges[k] = static_cast<double>(edge);
  }
  return edges;
}

}  // namespace

std::shared_ptr<FeatureMap> draw_image_layer(const Context& context, std::uint64_t seed,
                                             Index units, Index height, Index width, Index channels,
                                             const Rows& sample) {
  const Index shorter = std::min(height, width);
  const double excess = std::sqrt(static_cast<double>(height * width) / kMostPixels);
  const Index shrink =
      std::max(std::min(static_cast<Index>(std::ceil(excess)), shorter / 16), Index{1});
  const Index side = std::clamp(shorter / shrink / 4, Index{3}, kLargestSide);
  const Picture picture(height, width, channels, shrink, side);
  require(sample.cols() == picture.inputs() && shorter >= kSmallestImage,
          "The sample does not hold such images.");

  const auto values_of = [&](Index row) { return picture.values(sample.slice(row, 1)); };
  const std::vector<Index> cases = typical_cases(context, sample.rows(), values_of);
  std::vector<RowMatrix> images(cases.size());
  std::ranges::transform(cases, images.begin(), values_of);
  clamp_outliers(context, images);
  const double share = 1 / static_cast<double>(std::ssize(images) * picture.pixels());
  RowVector offset = RowVector::Zero(channels), variances = offset;
  for (const RowMatrix& image : images) offset += share * image.colwise().sum();
  for (RowMatrix& image : images) {
    image.rowwise() -= offset;
    variances += share * image.colwise().squaredNorm();
  }
  const RowVector least = (1e3 * kConstantDeviation * offset).cwiseAbs2().cwiseMax(1e-280);
  const RowVector scale = (variances.array() > least.array()).select(variances.array().rsqrt(), 0);
  for (RowMatrix& image : images) image.array().rowwise() *= scale.array();

  // More units than pooled values let the readout use their products too.
  const Index wanted = ceil_div(units, 2);
  Index cells = kMostCells;
  while (cells > 1 && wanted < 2 * kFewestFilters * cells * cells) --cells;
  const Index down = std::min(cells, picture.places_down() - 1);
  const Index across = std::min(cells, picture.places_across() - 1);
  const RowMatrix filters = draw_filters(context, seed, draw_patches(seed, picture, images),
                                         ceil_div(wanted, 2 * down * across));
  const Index pooled = 2 * down * across * filters.cols();
  Random random(seed, 2);
  RowMatrix sources(units, kMixedInUnit), signs(units, kMixedInUnit);
  for (Index k = 0; k < sources.size(); ++k) {
    const bool is_first = k % kMixedInUnit == 0;  // cycles through the pooled values
    sources(k) = static_cast<double>(is_first ? k / kMixedInUnit % pooled : random.below(pooled));
    signs(k) = random.below(2) == 0 ? -1 : 1;
  }
  return make_pooled_map(context, "image",
                         {{"height", height},
                          {"width", width},
                          {"channels", channels},
                          {"shrink", shrink},
                          {"side", side},
                          {"offset", offset},
                          {"scale", scale},
                          {"least_variance", RowVector(RowVector::Constant(1, kLeastVariance))},
                          {"threshold", RowVector(RowVector::Constant(1, kThreshold))},
                          {"tops", tile_edges(picture.places_down(), down)},
                          {"lefts", tile_edges(picture.places_across(), across)},
                          {"filters", filters},
                          {"sources", sources},
                          {"signs", signs}},
                         units, sample, cases, kImageEvening);
}

}  // namespace randnet
