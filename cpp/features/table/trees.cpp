#include "features/table/trees.hpp"

#include <array>
#include <bit>
#include <map>
#include <numeric>

#include "features/table/bins.hpp"
#include "kernels/dispatch.hpp"
#include "support/products.hpp"
#include "support/random.hpp"

namespace randnet {
namespace {

// The loss's second derivative at a row, and then its negative gradient in up to three directions.
using Pull = Eigen::Array4f;
constexpr Index kPullDirections = 3;

constexpr float kLearningRate = 0.15F;
constexpr int kFewTrees = 24;  // at that rate, they leave a fiftieth of what they can learn
constexpr double kGainMemory = 0.95;
constexpr Index kMostLeaves = 31;
constexpr float kDampingRows = 10;
constexpr float kFewestRowsInLeaf = 2;
// Each split is chosen from random subsets of the rows, coordinates and cuts. That randomness makes
// the trees offer new rules.
constexpr Index kPercentOfRows = 60;
constexpr double kShareOfCoordinates = 0.4;
constexpr unsigned kFewestCuts = 16;

struct TreeNode {
  // Its rows are order[first .. end). Those that choose its split come first, up to `middle`.
  Index first, middle, end;
  Index test;  // that leads to it, or -1
  float gain = 0;
  Index coordinate = 0;
  int edge = 0;
};

// Bin b of the coordinate counts in group (b + offset) >> shift.
struct Histogram {
  Index coordinate;
  unsigned shift, offset, groups;
};

constexpr std::size_t kAtOnce = 4, kMostShift = 3, kMostGroups = 2 * kFewestCuts + 1;
using Histograms = std::array<Histogram, kAtOnce>;
using Sums = std::array<std::array<Pull, kMostGroups>, kAtOnce>;

// Looking it up is quicker than a shift by a variable on the oldest x86.
constexpr auto kGroupOfBin = [] {
  std::array<std::array<std::uint8_t, 256 + (1U << kMostShift)>, kMostShift + 1> table{};
  for (std::size_t shift = 0; shift <= kMostShift; ++shift) {
    for (std::size_t bin = 0; bin < table[shift].size(); ++bin) {
      table[shift][bin] = static_cast<std::uint8_t>(bin >> shift);
    }
  }
  return table;
}();

class Booster {
 public:
  Booster(const Context& context, const Subsample& subsample, std::uint64_t seed);

  void add_tree();
  [[nodiscard]] Index offers() const { return std::ssize(gains_); }
  [[nodiscard]] const FloatRows& residuals() const { return residuals_; }
  [[nodiscard]] GrownRules best(Index wanted) const;

 private:
  [[nodiscard]] bool is_logistic() const { return subsample_.shares.size() > 0; }
  void update_residuals();
  void draw_pulls();
  Histogram draw_histogram(Index tried);
  void fill(const Histograms& histograms, std::span<const Index> rows, Sums& sums) const;
  void find_split(TreeNode& node);
  std::array<TreeNode, 2> split(const TreeNode& node);
  void judge(const std::vector<TreeNode>& leaves);
  Index test_for(const TreeNode& node, bool is_above);

  const Subsample& subsample_;
  Random random_;
  std::vector<BinnedColumn> columns_;
  std::vector<Index> coordinates_;  // that can be split
  FloatRows scores_, residuals_, curvatures_;
  std::vector<Pull> pulls_, gathered_;
  std::vector<Index> order_, spare_;
  std::vector<RuleTest> tests_;
  // A test's identity is a sum over its conditions, whose order does not matter.
  std::vector<std::uint64_t> identities_;
  std::map<std::uint64_t, Index> known_;
  std::map<Index, float> gains_;  // of the tests that were offered as rules
  // Sums over the trees, in which the latest count most: the gain on the rows that chose their
  // splits, and that of the same steps on the other rows.
  double seeming_gain_ = 0, real_gain_ = 0;
};

Booster::Booster(const Context& context, const Subsample& subsample, std::uint64_t seed)
    : subsample_(subsample),
      random_(seed, 2),
      columns_(bin_columns(context, subsample.coordinates)),
      scores_(FloatRows::Zero(subsample.rows(), subsample.targets.cols())),
      curvatures_(FloatRows::Ones(subsample.rows(), subsample.targets.cols())),
      pulls_(subsample.rows()),
      gathered_(subsample.rows()),
      order_(subsample.rows()),
      spare_(subsample.rows()) {
  for (Index j = 0; j < std::ssize(columns_); ++j) {
    if (!columns_[j].edges.empty()) coordinates_.push_back(j);
  }
  if (is_logistic()) {
    const auto shares = subsample.shares.array().max(1e-6F).min(1 - 1e-6F);
    scores_.rowwise() =
        (scores_.cols() == 1 ? (shares / (1 - shares)).eval() : shares.eval()).log().matrix();
  }
  update_residuals();
}

// Classes take the logistic loss, which draws the splits towards their boundaries.
void Booster::update_residuals() {
  if (!is_logistic()) {
    residuals_ = subsample_.targets - scores_;
    return;
  }
  FloatRows chances = scores_.array().min(40).max(-40);
  float_kernels<float>().exp(chances.data(), chances.size());
  const Eigen::ArrayXf totals =
      chances.rowwise().sum().array() + (chances.cols() == 1 ? 1.0F : 0.0F);
  chances.array().colwise() /= totals;
  residuals_ = (subsample_.targets - chances).rowwise() + subsample_.shares;
  curvatures_ = chances.array() * (1 - chances.array());
}

void Booster::draw_pulls() {
  FloatRows gradients = residuals_;
  if (gradients.cols() > kPullDirections) {
    FloatRows mixing(gradients.cols(), kPullDirections);
    for (float& entry : mixing.reshaped())
      entry = static_cast<float>(random_.normal() / std::sqrt(kPullDirections));
    gradients.resize(Eigen::NoChange, kPullDirections);
    gemm<float>(gradients, residuals_, mixing);
  }
  // A row at even odds counts as one row.
  const float per_row = gradients.cols() == 1 ? 4 : 2;
  for (Index i = 0; i < subsample_.rows(); ++i) {
    Pull pull = Pull::Zero();
    pull[0] = is_logistic() ? per_row * curvatures_.row(i).sum() + 1e-3F : 1;
    for (Index k = 0; k < gradients.cols(); ++k) pull[1 + k] = gradients(i, k);
    pulls_[i] = subsample_.weights[i] * pull;
  }
}

// Takes each coordinate at an evenly spaced few of its edges.
Histogram Booster::draw_histogram(Index tried) {
  const Index choices = std::ssize(coordinates_);
  std::swap(coordinates_[tried], coordinates_[tried + random_.below(choices - tried)]);
  const auto edges = static_cast<unsigned>(columns_[coordinates_[tried]].edges.size());
  const unsigned shift = std::bit_width(edges / (2 * kFewestCuts));
  const auto offset = static_cast<unsigned>(random_.below(Index{1} << shift));
  return {coordinates_[tried], shift, offset, ((edges + offset) >> shift) + 1};
}

// Several histograms at once, since neighbouring rows often share a bin and wait for each other.
void Booster::fill(const Histograms& histograms, std::span<const Index> rows, Sums& sums) const {
  std::array<const std::uint8_t*, kAtOnce> bins{}, groups{};
  for (std::size_t k = 0; k < kAtOnce; ++k) {
    const Histogram& own = histograms[k];
    bins[k] = columns_[own.coordinate].bins.data();
    groups[k] = &kGroupOfBin[own.shift][own.offset];
    std::fill_n(sums[k].begin(), own.groups, Pull::Zero());
  }
  const Pull* pulls = gathered_.data();
  for (const Index row : rows) {
    const Pull pull = *pulls++;
#pragma GCC unroll 4
    for (std::size_t k = 0; k < kAtOnce; ++k) sums[k][groups[k][bins[k][row]]] += pull;
  }
}

// Searches a random share of the coordinates.
void Booster::find_split(TreeNode& node) {
  const auto rows = std::span(order_).subspan(node.first, node.middle - node.first);
  Pull total = Pull::Zero();
  for (Index k = 0; const Index row : rows) total += gathered_[k++] = pulls_[row];
  if (total[0] < 2 * kFewestRowsInLeaf) return;
  const auto worth = [](const Pull& sum) {
    return sum.tail<3>().square().sum() / (sum[0] + kDampingRows);
  };
  const float unsplit = worth(total);
  const auto choices = static_cast<double>(coordinates_.size());
  const Index tries = nearest_index(std::ceil(kShareOfCoordinates * choices));
  Sums sums;
  for (Index first = 0; first < tries; first += kAtOnce) {
    const Index count = std::min<Index>(kAtOnce, tries - first);
    Histograms histograms{};
    for (Index k = 0; k < Index{kAtOnce}; ++k) {
      histograms[k] = k < count ? draw_histogram(first + k) : histograms[0];
    }
    fill(histograms, rows, sums);
    for (Index k = 0; k < count; ++k) {
      const auto [coordinate, shift, offset, groups] = histograms[k];
      Pull below = Pull::Zero();
      for (unsigned group = 0; group + 1 < groups; ++group) {
        below += sums[k][group];
        const Pull above = total - below;
        const float gain = worth(below) + worth(above) - unsplit;
        if (gain <= node.gain || std::min(below[0], above[0]) < kFewestRowsInLeaf) continue;
        node.gain = gain;
        node.coordinate = coordinate;
        node.edge = static_cast<int>(((group + 1) << shift) - offset - 1);
      }
    }
  }
}

Index Booster::test_for(const TreeNode& node, bool is_above) {
  const auto condition = static_cast<std::uint64_t>((node.coordinate * 256 + node.edge) * 2);
  const std::uint64_t identity =
      (node.test < 0 ? 0 : identities_[node.test]) + mix(condition + (is_above ? 2 : 1));
  const auto [place, is_new] = known_.emplace(identity, std::ssize(tests_));
  if (is_new) {
    tests_.push_back(
        {node.test, node.coordinate, columns_[node.coordinate].edges[node.edge], is_above});
    identities_.push_back(identity);
  }
  return place->second;
}

std::array<TreeNode, 2> Booster::split(const TreeNode& node) {
  const std::uint8_t* bins = columns_[node.coordinate].bins.data();
  Index below = node.first, above = 0;
  const auto sort_out = [&](Index first, Index end) {
    for (Index k = first; k < end; ++k) {
      const Index row = order_[k], is_above = bins[row] > node.edge ? 1 : 0;
      order_[below] = spare_[above] = row;
      below += 1 - is_above;
      above += is_above;
    }
  };
  sort_out(node.first, node.middle);
  const Index choosing_below = below, choosing_above = above;
  sort_out(node.middle, node.end);
  std::copy_n(spare_.begin(), above, order_.begin() + below);
  std::array<TreeNode, 2> sides{{{node.first, choosing_below, below, test_for(node, false)},
                                 {below, below + choosing_above, node.end, test_for(node, true)}}};
  gains_[sides[above < below - node.first ? 1 : 0].test] += node.gain;
  for (TreeNode& side : sides) find_split(side);
  return sides;
}

void Booster::judge(const std::vector<TreeNode>& leaves) {
  seeming_gain_ *= kGainMemory;
  real_gain_ *= kGainMemory;
  for (const TreeNode& leaf : leaves) {
    Pull choosing = Pull::Zero(), other = Pull::Zero();
    for (Index k = leaf.first; k < leaf.middle; ++k) choosing += pulls_[order_[k]];
    for (Index k = leaf.middle; k < leaf.end; ++k) other += pulls_[order_[k]];
    const Eigen::Array3f step = choosing.tail<3>() / (choosing[0] + kDampingRows);
    seeming_gain_ += (step * choosing.tail<3>()).sum() / kPercentOfRows;
    real_gain_ += (step * other.tail<3>()).sum() / (100 - kPercentOfRows);
  }
}

void Booster::add_tree() {
  draw_pulls();
  Index choosing = 0;
  for (Index i = 0, rest = subsample_.rows(); i < subsample_.rows(); ++i) {
    order_[random_.below(100) < kPercentOfRows ? choosing++ : --rest] = i;
  }
  std::vector<TreeNode> leaves{{0, choosing, subsample_.rows(), -1}};
  find_split(leaves[0]);
  const auto most_leaves =
      std::clamp(static_cast<Index>(std::sqrt(subsample_.rows()) / 4), Index{4}, kMostLeaves);
  while (std::ssize(leaves) < most_leaves) {
    TreeNode& next = *std::ranges::max_element(leaves, {}, &TreeNode::gain);
    if (next.gain <= 0) break;
    const auto [below, above] = split(next);
    next = below;
    leaves.push_back(above);
  }
  judge(leaves);
  const Index outputs = scores_.cols();
  for (const TreeNode& leaf : leaves) {
    const auto rows = std::span(order_).subspan(leaf.first, leaf.end - leaf.first);
    for (Index k = 0; k < outputs; ++k) {
      float gradient = 0, curvature = is_logistic() ? 1 : kDampingRows;
      for (const Index i : rows) {
        gradient += subsample_.weights[i] * residuals_(i, k);
        curvature += subsample_.weights[i] * curvatures_(i, k);
      }
      const float step = kLearningRate * std::clamp(gradient / curvature, -20.0F, 20.0F);
      for (const Index i : rows) scores_(i, k) += step;
    }
  }
  update_residuals();
}

GrownRules Booster::best(Index wanted) const {
  std::vector<std::pair<Index, float>> ranked(gains_.begin(), gains_.end());
  std::ranges::stable_sort(ranked, std::greater(), &std::pair<Index, float>::second);
  GrownRules grown{tests_, {}, residuals_.rowwise().norm(), real_gain_ / (seeming_gain_ + 1e-30)};
  for (const auto& [unit, gain] : ranked) grown.units.push_back(unit);
  grown.keep(wanted);
  return grown;
}

}  // namespace

void GrownRules::keep(Index count) {
  units.resize(std::min(count, std::ssize(units)));
  std::vector<bool> is_needed(tests.size());
  for (const Index unit : units) {
    for (Index test = unit; test >= 0; test = tests[test].parent) is_needed[test] = true;
  }
  std::vector<RuleTest> needed;
  std::vector<Index> places(tests.size());
  for (Index k = 0; k < std::ssize(tests); ++k) {
    if (!is_needed[k]) continue;
    places[k] = std::ssize(needed);
    RuleTest& test = needed.emplace_back(tests[k]);
    if (test.parent >= 0) test.parent = places[test.parent];
  }
  tests = std::move(needed);
  for (Index& unit : units) unit = places[unit];
}

FloatRows tree_residuals(const Context& context, const Subsample& subsample, std::uint64_t seed) {
  Booster booster(context, subsample, seed);
  for (int tree = 0; tree < kFewTrees; ++tree) {
    context.check_interrupt();
    booster.add_tree();
  }
  return booster.residuals();
}

GrownRules grow_rules(const Context& context, const Subsample& subsample, Index wanted,
                      std::uint64_t seed) {
  Booster booster(context, subsample, seed);
  // Trees may find little that is new, so their number is bounded too.
  for (Index trees = 0; booster.offers() < 2 * wanted && trees < ceil_div(wanted, 4); ++trees) {
    context.check_interrupt();
    booster.add_tree();
  }
  return booster.best(wanted);
}

}  // namespace randnet
