#include "features/herding.hpp"

#include <numeric>

#include "support/products.hpp"

namespace randnet {
namespace {

constexpr Index kMostHerded = 3072, kMostHerdCandidates = 768, kMostHerdFeatures = 192;

// Evenly spaced ones of each block, which all come to the same total variance.
RowMatrixOf<float> some_features(const Context& context, const Features& features, const Rows& x,
                                 const Eigen::VectorXf& shares) {
  const std::vector<Block>& blocks = features.map()->blocks();
  std::vector<Index> chosen, ends;
  for (const Block& block : blocks) {
    const Index step = ceil_div(block.width * std::ssize(blocks), kMostHerdFeatures);
    for (Index j = 0; j < block.width; j += step) chosen.push_back(block.first + j);
    ends.push_back(std::ssize(chosen));
  }
  RowMatrixOf<float> found(x.rows(), chosen.size());
  context.parallel_for(ceil_div(x.rows(), kRowsInCache), [&](Index block, int) {
    const Rows part = x.slice(block * kRowsInCache, kRowsInCache);
    RowMatrixOf<float> all(part.rows(), features.width());
    features.compute_unscaled<float>(part, all);
    found.middleRows(block * kRowsInCache, part.rows()) = all(Eigen::placeholders::all, chosen);
  });
  centre<float>(found, shares.cast<double>());
  for (Index first = 0; const Index end : ends) {
    auto own = found.middleCols(first, end - first);
    own /= std::max(std::sqrt(shares.dot(own.rowwise().squaredNorm())), 1e-15F);
    first = end;
  }
  return found;
}

}  // namespace

std::vector<Index> herded_rows(const Context& context, const Features& features, const Rows& x,
                               const Vector& weights, Index count) {
  require(weights.size() == x.rows() && x.rows() > 0, "The weights do not match the rows.");
  std::vector<Index> chosen(std::min(count, x.rows()));
  std::iota(chosen.begin(), chosen.end(), 0);
  if (x.rows() <= count && weights.isConstant(weights[0])) return chosen;

  const Rows read = x.slice(0, kMostHerded);
  const Vector shares = weights.head(read.rows()) / weights.head(read.rows()).sum();
  const RowMatrixOf<float> candidates = some_features(context, features, read, shares.cast<float>())
                                            .topRows(std::min(read.rows(), kMostHerdCandidates));
  const Eigen::VectorXf halves = candidates.rowwise().squaredNorm() / 2;
  Eigen::VectorXf sum = Eigen::VectorXf::Zero(candidates.cols()), costs(candidates.rows());
  chosen.resize(count);
  // The second round chooses each row again, in view of all the others.
  for (Index step = 0; step < 2 * count; ++step) {
    Index& row = chosen[step % count];
    if (step >= count) sum -= candidates.row(row).transpose();
    tile_product<float>(costs, candidates, sum, false);
    (costs + halves).minCoeff(&row);
    sum += candidates.row(row).transpose();
  }
  return chosen;
}

}  // namespace randnet
