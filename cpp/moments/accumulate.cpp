#include "moments/accumulate.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

#include "moments/float_panel.hpp"
#include "moments/integer_panel.hpp"
#include "support/decompositions.hpp"

namespace randnet {
namespace {

template <class T>
struct LoadedBlock {
  double weight = 0;
  RowVector feature_mean, target_mean, target_squares;
  std::optional<CrossSum<T>> cross;
  RowVector correction, target_correction;
};

// Moves `mean`, which stands for `weight`, to take in a block, and returns the mean correction.
RowVector take_in(RowVector& mean, double weight, const RowVector& block_mean,
                  double block_weight) {
  const double share = block_weight / (weight + block_weight);
  const RowVector shift = block_mean - mean;
  mean += share * shift;
  return std::sqrt(weight * share) * shift;
}

template <class Panel, class T>
void load_block(Panel& panel, Index block, int worker, const Dataset& data, Index width,
                LoadedBlock<T>& loaded) {
  const Vector weights = data.read_weights();
  RowMatrix targets = data.read_targets();
  loaded.weight = weights.sum();
  loaded.target_mean = centre<double>(targets, weights);
  loaded.target_squares = column_squares(targets, weights);
  loaded.cross.emplace(width, data.targets, targets, loaded.target_mean, weights);
  loaded.feature_mean = panel.load(block, worker, data.inputs, weights, *loaded.cross);
  loaded.cross->finish();
}

template <class T>
void add_crosses(const Context& context, std::span<const LoadedBlock<T>> blocks, bool are_classes,
                 Matrix& cross) {
  const Index step = are_classes ? 16 : 192;  // to stay in cache, or else to repay a product
  context.parallel_for(ceil_div(cross.cols(), step), [&](Index index, int) {
    const Index first = index * step, count = std::min(step, cross.cols() - first);
    for (const LoadedBlock<T>& block : blocks) {
      block.cross->add_to(cross.middleCols(first, count), first);
      cross.middleCols(first, count) +=
          block.correction.transpose().lazyProduct(block.target_correction.segment(first, count));
    }
  });
}

template <class Panel>
Moments sum_panels(const Context& context, const Features& features, const Dataset& data) {
  using T = Panel::Scalar;
  Moments total = zero_sums(features.width(), data.targets.cols());
  // Blocks never depend on the number of threads, so neither does the order of any sum over them.
  const Index block_rows = std::min(kBlockRows, data.rows());
  const Index threads = context.threads();
  constexpr bool kIsInteger = std::is_same_v<Panel, IntegerPanel>;
  constexpr Index kUnit = kIsInteger ? IntegerPanel::kRunBlocks : kGroupBlocks;
  const Index least = kIsInteger ? kUnit : rows_per_read(features.width() * kBlockRows / 2, 8);
  const Index wanted = kUnit * ceil_div(threads * ceil_div(least, threads), kUnit);
  const Index capacity = std::min(wanted, ceil_div(data.rows(), block_rows));
  Panel panel(features, capacity, block_rows, context.threads());
  std::vector<LoadedBlock<T>> loaded(capacity);
  for (Index first = 0; first < data.rows(); first += capacity * block_rows) {
    const Dataset part = data.slice(first, capacity * block_rows);
    const Index blocks = ceil_div(part.rows(), block_rows);
    context.parallel_for(blocks, [&](Index block, int worker) {
      load_block(panel, block, worker, part.slice(block * block_rows, block_rows), features.width(),
                 loaded[block]);
    });
    for (Index block = 0; block < blocks; ++block) {
      LoadedBlock<T>& next = loaded[block];
      next.correction = take_in(total.feature_mean, total.weight, next.feature_mean, next.weight);
      next.target_correction =
          take_in(total.target_mean, total.weight, next.target_mean, next.weight);
      panel.set_mean_correction(block, next.correction);
      total.target_squares += next.target_squares + next.target_correction.cwiseAbs2();
      total.weight += next.weight;
    }
    add_crosses<T>(context, std::span(loaded).first(blocks),
                   data.targets.layout() == Rows::Layout::labels, total.cross);
    panel.add_to(context, blocks, first + part.rows() == data.rows(), total);
    context.report("rows", first + part.rows(), data.rows());
  }
  require(total.gram.diagonal().allFinite() && total.cross.allFinite(),
          "The features are too large for this precision: their squares overflowed. Scale X, or "
          "use precision='float64'.");
  total.gram.mirror();
  return total;
}

// Each distinct weight costs an integer panel a pass over G, unless weights go into the levels.
bool suits_integer_panel(const Features& features, const Dataset& data) {
  if (!data.weights || features.steps() == Steps::by_row_and_weight) return true;
  // A sample holds copies of a row as one row of their joint weight, so it has more distinct ones.
  const Index most = has_grids(features) ? 2 * kMostGroupedWeights : 1;
  std::set<double> distinct;
  for (const double weight : data.read_weights()) {
    distinct.insert(weight);
    if (std::ssize(distinct) > most) return false;
  }
  return true;
}

Moments hold(const Context& context, const Features& features, const Dataset& data) {
  double rounding = 0;
  Moments held = hold_rows(gather(context, features, data, &rounding));
  held.rounding = rounding;
  return held;
}

Moments hold_or_sum(const Context& context, const Features& features, const Dataset& data,
                    Storage storage) {
  if (storage == Storage::rows || data.rows() == 0 ||
      (storage == Storage::smallest && data.rows() < features.width())) {
    return hold(context, features, data);
  }
  if (features.precision() == Precision::float64) {
    return sum_panels<FloatPanel<double>>(context, features, data);
  }
  if (is_integer(features.precision()) && suits_integer_panel(features, data)) {
    return sum_panels<IntegerPanel>(context, features, data);
  }
  return sum_panels<FloatPanel<float>>(context, features, data);
}

}  // namespace

Moments accumulate(const Context& context, const Features& features, const Dataset& data,
                   Storage storage) {
  features.require_fit(data.inputs);
  const Features coarse = features.for_moments();
  Moments moments = hold_or_sum(context, coarse, data, storage);
  moments.rounding += moments.weight * projection_noise(coarse, data.inputs);
  return moments;
}

Moments accumulate_to_add(const Context& context, const Features& features, const Dataset& data,
                          const Moments& other) {
  const bool stays_small = other.rows && other.rows->size() + data.rows() < features.width();
  return accumulate(context, features, data, stays_small ? Storage::rows : Storage::sums);
}

Moments accumulate_to_subtract(const Context& context, const Features& features,
                               const Dataset& data, const Moments& other) {
  return accumulate(context, features, data, other.rows ? Storage::rows : Storage::sums);
}

Matrix triangular_factor(const Context& context, const Features& features, const Dataset& data,
                         bool centred) {
  constexpr Index kRows = 1024;
  const Index size = features.width() + data.targets.cols();
  Matrix factor = Matrix::Zero(size, size);
  RowVector mean = RowVector::Zero(size);
  double weight = 0;
  for (Index first = 0; first < data.rows(); first += kRows) {
    const Moments block = accumulate(context, features, data.slice(first, kRows), Storage::rows);
    const Vector roots = block.rows->weights.cwiseSqrt();
    RowVector block_mean(size);
    block_mean << block.feature_mean, block.target_mean;
    Matrix rows(roots.size() + 1, size);
    rows.topRows(roots.size()) << roots.asDiagonal() * block.rows->features,
        roots.asDiagonal() * block.rows->targets;
    rows.bottomRows(1) = take_in(mean, weight, block_mean, block.weight);
    weight += block.weight;
    update_triangular_factor(context, factor, std::move(rows));
    context.report("rows", first + roots.size(), data.rows());
  }
  if (!centred) update_triangular_factor(context, factor, std::sqrt(weight) * mean);
  return factor;
}

}  // namespace randnet
