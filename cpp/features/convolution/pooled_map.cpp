#include "features/convolution/pooled_map.hpp"

#include <algorithm>

#include "support/products.hpp"
#include "support/random.hpp"

namespace randnet {

PooledMap::PooledMap(Parts given)
    : FeatureMap(std::move(given)),
      gain_(parts().vector("gain")),
      full_{gain_, -gain_.cwiseProduct(parts().vector("centre", gain_.size()))},
      single_{full_.slope.cast<float>(), full_.bias.cast<float>()} {
  require(single_.slope.allFinite() && single_.bias.allFinite(),
          "'gain' or 'centre' are too large.");
}

template <class T>
void PooledMap::fill_with(const Rows& x, RowBlock<T> out) const {
  const struct {
    const Line<float>& float32;
    const Line<double>& float64;
  } lines{single_, full_};
  const Line<T>& line = for_type<T>(lines);
  constexpr Index kCases = 4;  // whose features stay in cache
  for (Index first = 0; first < x.rows(); first += kCases) {
    const Rows cases = x.slice(first, kCases);
    RowBlock<T> block = out.middleRows(first, cases.rows());
    pool(cases, block);
    block.array().rowwise() *= line.slope.array();
    require(
        float_kernels<T>().activate(Activation::tanh, View<T>(block).strided(), line.bias.data()),
        "X has values that are far larger than those that the layer was fitted on.");
  }
}

template void PooledMap::fill_with(const Rows&, RowBlock<float>) const;
template void PooledMap::fill_with(const Rows&, RowBlock<double>) const;

std::vector<Index> typical_cases(const Context& context, Index rows,
                                 const std::function<RowMatrix(Index)>& values_of) {
  constexpr Index kMostCases = 256;
  std::vector<std::pair<double, Index>> projected(rows);
  context.parallel_for(rows, [&](Index row, int) {
    const RowMatrix values = values_of(row);
    Random random(0, 0);
    projected[row].second = row;
    for (Index k = 0; k < values.size(); ++k) projected[row].first += random.uniform() * values(k);
  });
  std::ranges::sort(projected);
  std::vector<Index> cases(std::min(rows, kMostCases));
  for (Index k = 0; k < std::ssize(cases); ++k) {
    cases[k] = projected[(2 * k + 1) * rows / (2 * std::ssize(cases))].second;
  }
  return cases;
}

std::shared_ptr<FeatureMap> make_pooled_map(const Context& context, const char* kind,
                                            Parts::Values parts, Index width, const Rows& sample,
                                            const std::vector<Index>& cases,
                                            PooledScaling scaling) {
  parts["centre"] = parts["gain"] = RowVector(RowVector::Ones(width));
  const auto draft = std::static_pointer_cast<const PooledMap>(make_map(kind, parts));
  const double share = 1 / static_cast<double>(cases.size());
  constexpr Index kGroups = 8;  // however many threads there are, so that the sums are the same
  RowMatrix sums = RowMatrix::Zero(kGroups, width), squares = sums;
  context.parallel_for(kGroups, [&](Index group, int) {
    RowMatrix pooled(1, width);
    for (Index k = group; k < std::ssize(cases); k += kGroups) {
      draft->pool(sample.slice(cases[k], 1), RowBlock<double>(pooled));
      sums.row(group) += share * pooled;
      squares.row(group) += share * pooled.cwiseAbs2();
    }
  });
  const RowVector mean = sums.colwise().sum();
  const Eigen::ArrayXd own = (squares.colwise().sum() - mean.cwiseAbs2()).cwiseMax(0);
  // A handful of cases says little of each feature's variance, and cases all alike say nothing.
  const double shared = std::max(scaling.shared, share * share);
  const double usual = own.mean() > 1e-12 ? own.mean() : 0.1;
  const RowVector gain = scaling.size * ((1 - shared) * own + shared * usual).rsqrt();
  Random random(0, 1);
  RowVector centres = mean;
  for (Index j = 0; j < width; ++j) centres[j] += scaling.bias * random.normal() / gain[j];
  parts["centre"] = centres;
  parts["gain"] = gain;
  return make_map(kind, std::move(parts));
}

}  // namespace randnet
