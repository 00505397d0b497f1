#include "features/table/table_layer.hpp"

#include <numeric>
#include <unordered_set>

#include "data/cells.hpp"
#include "features/table/columns.hpp"
#include "features/table/float_algebra.hpp"
#include "features/table/interactions.hpp"
#include "features/table/metric.hpp"
#include "features/table/trees.hpp"
#include "features/table/trends.hpp"
#include "support/random.hpp"

namespace randnet {
namespace {

// With fewer distinct rows the layer is drawn without targets, since an honest hold-out of a fifth
// would be too small to choose alpha.
constexpr Index kFewestRowsToLearn = 100;
// Rows that recur this often are taken for the whole population, and not for a sample of it.
constexpr double kRecurrences = 4;
constexpr Index kMostMeanTargets = 4;
constexpr double kUnitsForOneOutput = 1792;
constexpr double kUsualRules = 640;
// Trees whose last gains are this real are still learning, so what they leave is not just noise.
constexpr double kLeastRealShare = 0.1;
constexpr float kTreesShareOfResiduals = 0.7F;

// The first row of each distinct set of inputs.
std::vector<Index> distinct_inputs(const Rows& inputs) {
  std::unordered_set<std::uint64_t> seen;
  std::vector<Index> rows;
  for (Index row = 0; const std::uint64_t key : input_keys(inputs)) {
    if (seen.insert(key).second) rows.push_back(row);
    ++row;
  }
  return rows;
}

// Whether the levels of one column nearly tell the distinct rows apart.
bool has_key_column(const RowMatrix& cells, const std::vector<unsigned>& kinds, Index distinct) {
  for (Index j = 0; j < cells.cols(); ++j) {
    if ((kinds[j] & (kStrings | kCategories | kLevels)) == 0) continue;
    const std::unordered_set<double> levels(cells.col(j).begin(), cells.col(j).end());
    if (2 * std::ssize(levels) > distinct) return true;
  }
  return false;
}

FloatRows encode_all(const Context& context, const Encoding& encoding, const RowMatrix& cells,
                     const std::vector<Index>& rows) {
  FloatRows out(rows.size(), encoding.width());
  context.parallel_for(ceil_div(out.rows(), kBlockRows), [&](Index block, int) {
    const Index first = block * kBlockRows, count = std::min(kBlockRows, out.rows() - first);
    const RowMatrix part = cells(std::span(rows).subspan(first, count), Eigen::placeholders::all);
    out.middleRows(first, count) = encoding.encode(part, true).cast<float>();
  });
  return out;
}

// The residuals of `targets` after a ridge regression and then a few trees, scaled to a total
// variance of 1. Out-of-fold coordinates are left out: through one, a row's own target would reach
// the other rows of its level.
RowMatrix unexplained(const Context& context, const Encoding& encoding, const RowMatrix& cells,
                      const std::vector<Index>& seen, const Vector& weights,
                      const RowMatrix& targets, std::uint64_t seed) {
  if (encoding.in_sample().empty()) return targets;
  Eigen::VectorXf roots = Eigen::VectorXf::Zero(cells.rows());
  roots(seen) = weights(seen).cwiseSqrt().cast<float>();
  std::vector<Index> all(cells.rows());
  std::iota(all.begin(), all.end(), 0);
  FloatRows x =
      encode_all(context, encoding, cells, all)(Eigen::placeholders::all, encoding.in_sample());
  centre<float>(x, roots.cwiseAbs2().cast<double>());
  FloatRows left = targets.cast<float>();
  const auto ridge = static_cast<double>(x.cols());
  left -= float_product(
      x, float_ridge(context, roots.asDiagonal() * x, roots.asDiagonal() * left, ridge));
  left = tree_residuals(context, {std::move(x), left, roots.cwiseAbs2(), {}}, seed);
  left *= roots.norm() / std::max((roots.asDiagonal() * left).norm(), 1e-15F);
  return left.cast<double>();
}

// Up to `count` of the candidates, without replacement and in a random order.
std::vector<Index> draw_centres(const std::vector<Index>& candidates, const Vector& chances,
                                Index count, std::uint64_t seed) {
  Random random(seed, 4);
  std::vector<std::pair<double, Index>> arrivals;
  arrivals.reserve(candidates.size());
  for (const Index row : candidates) {
    arrivals.emplace_back(-std::log((random.uniform() + 1) / 2) / (chances[row] + 1e-9), row);
  }
  std::ranges::sort(arrivals);
  std::vector<Index> chosen(std::min(count, std::ssize(arrivals)));
  for (Index k = 0; k < std::ssize(chosen); ++k) chosen[k] = arrivals[k].second;
  std::ranges::sort(chosen);  // by key
  return chosen;
}

Index rules_among(Index units, Index rows) {
  const double growth = std::max(1.0, std::sqrt(static_cast<double>(rows) / 8000));
  return std::min({units / 3, static_cast<Index>(kUsualRules * growth), rows / 2});
}

// Where the trees leave most of the variance unexplained, half of the units do as well as all.
double useful_share(const Subsample& subsample, const GrownRules& rules, double left_by_trends) {
  const double unexplained = left_by_trends * subsample.weights.dot(rules.residuals.cwiseAbs2()) /
                             subsample.weights.dot(subsample.targets.rowwise().squaredNorm());
  return std::round(8 * std::clamp(1.5 - 2 * unexplained, 0.5, 1.0)) / 8;
}

// The more rows, the finer the detail that kernel units can learn, and the less they need a
// penalty.
double rule_height(Index rows) {
  const double doublings = std::log2(200 / std::sqrt(static_cast<double>(rows)));
  return kLeastRuleHeight *
         std::exp2(std::round(std::clamp<double>(doublings, 0, kMostRuleDoublings)));
}

class TableDraw {
 public:
  TableDraw(const Context& context, const TableLayerOptions& options, const SampleIndex& sample,
            const Dataset& data);

  void sum_rare_levels(const SumLevels& sum_all);
  void fit_all_curves();
  std::shared_ptr<FeatureMap> map();

 private:
  void fit_curves_to(const RowMatrix& residuals);
  void detrend(const FoundTrends& found);

  const Context& context_;
  const TableLayerOptions& options_;
  RowMatrix cells_;
  std::vector<Index> distinct_, parts_;
  Vector weights_;
  double unit_weight_;
  bool rows_recur_;
  std::vector<Index> seen_;  // the rows of the subsample
  Subsample subsample_;
  // The principal components of its targets, whose means describe levels: from its targets, from
  // the given ones, and of every sampled row.
  RowMatrix axes_;
  TargetMap to_components_;
  RowMatrix components_;
  double left_by_trends_ = 1;  // of the targets' variance
  std::map<Index, LevelSums> of_all_rows_;
  Parts::Values values_;  // all that is drawn so far
};

TableDraw::TableDraw(const Context& context, const TableLayerOptions& options,
                     const SampleIndex& sample, const Dataset& data)
    : context_(context),
      options_(options),
      cells_(data.inputs.read()),
      distinct_(distinct_inputs(data.inputs)),
      parts_(parts_of_rows(data.inputs, {kTableParts, options.turn})),
      weights_(data.read_weights()),
      unit_weight_(weights_.mean()),
      rows_recur_(static_cast<double>(options.rows * sample.size()) /
                      sample.distinct_among(options.rows) >=
                  kRecurrences * static_cast<double>(distinct_.size())) {
  weights_ /= unit_weight_;
  // Rows are held out by their inputs. That tells nothing where new rows will repeat old ones, and
  // the layer then does without targets: a unit for each distinct row can fit them all.
  const Index distinct = std::ssize(distinct_);
  const bool is_unsupervised = distinct < kFewestRowsToLearn ||
                               (rows_recur_ && (distinct <= options.units ||
                                                has_key_column(cells_, options.kinds, distinct)));
  for (Index row = 0; !is_unsupervised && row < data.rows(); ++row) {
    if (parts_[row] != 0) seen_.push_back(row);
  }
  if (seen_.empty()) return;
  const TargetMap read = read_targets(data.select(seen_), options.seed, subsample_);
  if (subsample_.targets.isZero(0)) {  // as when a stream begins with one class
    seen_.clear();
    return;
  }
  axes_ = principal_axes(context, subsample_, kMostMeanTargets);
  to_components_ = {read.mixing.lazyProduct(axes_), read.offset.lazyProduct(axes_)};
  components_ = to_components_.of(data.targets);
  values_ = parts_for_turn(options.turn);
}

void TableDraw::sum_rare_levels(const SumLevels& sum_all) {
  if (seen_.empty()) return;
  LevelQuery query = levels_beyond_sample(context_, cells_, options_.kinds, options_.rows);
  if (query.columns.empty()) return;
  query.targets = to_components_;
  query.unit_weight = unit_weight_;
  query.turn = options_.turn;
  for (Index k = 0; LevelSums& sums : sum_all(query))
    of_all_rows_[query.columns.at(k++)] = std::move(sums);
}

void TableDraw::fit_curves_to(const RowMatrix& residuals) {
  const Parts parts("table", values_);
  const DerivedColumns derived(parts, cells_.cols());
  Parts::Values curves = fit_curves(
      context_, {derived.appended_to(cells_), options_.kinds, derived.columns(), weights_, parts_,
                 components_, residuals, rows_recur_, options_.seed, of_all_rows_});
  curves.merge(values_);
  values_ = std::move(curves);
  const Parts fitted("table", values_);
  subsample_.coordinates = encode_all(context_, Encoding(fitted, cells_.cols()), cells_, seen_);
}

// The other units are for what the trends leave.
void TableDraw::detrend(const FoundTrends& found) {
  const Parts parts("table", found.parts);
  const RowMatrix units = Trends(parts, cells_.cols()).units(cells_);
  RowMatrix fitted = units.lazyProduct(found.slopes);
  RowMatrix of_seen = fitted(seen_, Eigen::placeholders::all);
  fitted.rowwise() -= centre<double>(of_seen, weights_(seen_));
  subsample_.targets -= of_seen.cast<float>();
  left_by_trends_ = std::max<double>(
      subsample_.weights.dot(subsample_.targets.rowwise().squaredNorm()) / subsample_.weights.sum(),
      1e-12);
  subsample_.targets /= static_cast<float>(std::sqrt(left_by_trends_));
  components_ = (components_ - fitted.lazyProduct(axes_)) / std::sqrt(left_by_trends_);
  values_.insert(found.parts.begin(), found.parts.end());
}

// The first curves serve to find trends, interactions and the residuals for rare levels.
void TableDraw::fit_all_curves() {
  fit_curves_to(components_);
  if (seen_.empty()) return;
  const Parts parts("table", values_);
  const Encoding first(parts, cells_.cols());
  const RowMatrix cells = cells_(seen_, Eigen::placeholders::all);
  const FoundTrends trends = find_trends(context_, subsample_, cells, options_.kinds, first);
  if (!trends.parts.empty() && 3 * trends.slopes.rows() <= options_.units) detrend(trends);
  values_.merge(find_interactions(context_, subsample_, cells,
                                  components_(seen_, Eigen::placeholders::all), options_.kinds,
                                  first));
  if (first.is_out_of_fold()) {
    fit_curves_to(
        unexplained(context_, first, cells_, seen_, weights_, components_, options_.seed));
  } else if (values_.contains("derived") ||
             (values_.contains("trends") && !first.columns_of_levels().empty())) {
    fit_curves_to(components_);
  }
}

std::shared_ptr<FeatureMap> TableDraw::map() {
  const Parts curves("table", values_);
  Vector chances = weights_;
  Index kernel_units = options_.units;
  FloatRows metric;
  if (!seen_.empty()) {
    LearnedMetric learned;
    GrownRules rules;
    context_.parallel_for(2, [&](Index task, int) {
      if (task == 0) learned = learn_metric(context_, subsample_, options_.seed);
      if (task == 1)
        rules = grow_rules(context_, subsample_, rules_among(options_.units, subsample_.rows()),
                           options_.seed);
    });
    // Centres go where the pilot and the trees still err, as support vectors would.
    chances.setZero();
    const Eigen::VectorXf residuals =
        (1 - kTreesShareOfResiduals) * learned.residuals + kTreesShareOfResiduals * rules.residuals;
    chances(seen_) = residuals.cwiseProduct(subsample_.weights).cast<double>();
    metric = std::move(learned.metric);
    if (options_.may_narrow && rules.real_share < kLeastRealShare) {
      const double share = useful_share(subsample_, rules, left_by_trends_);
      kernel_units = nearest_index(share * static_cast<double>(kernel_units));
      rules.keep(nearest_index(share * static_cast<double>(rules.units.size())));
    }
    kernel_units -= std::ssize(rules.units) + Trends(curves, cells_.cols()).size();
    kernel_units = std::max<Index>(kernel_units, 1);
    values_.merge(Rules::parts(rules.tests, rules.units, rule_height(subsample_.rows())));
  }
  const FloatRows centres =
      encode_all(context_, Encoding(curves, cells_.cols()), cells_,
                 draw_centres(distinct_, chances, kernel_units, options_.seed));
  if (seen_.empty()) metric = at_bandwidth(FloatRows::Ones(1, centres.cols()), centres);
  values_.insert({{"inputs", cells_.cols()},
                  {"saw_targets", false},  // unless it is there already
                  {"metric", RowMatrix(metric.cast<double>())},
                  {"centres", RowMatrix(centres.cast<double>())}});
  return make_map("table", std::move(values_));
}

}  // namespace

Index table_units(Index wanted, Index sampled_rows, Index outputs) {
  // More outputs have more boundaries, and share the cost of the Gram matrix.
  const auto shown = static_cast<double>(std::min(outputs, kMostSubsampleOutputs));
  const double automatic = kUnitsForOneOutput * std::pow(std::max(shown - 1, 1.0), 0.2);
  return std::min(wanted > 0 ? wanted : 64 * nearest_index(automatic / 64),
                  sampled_rows + sampled_rows / 2);
}

double bytes_to_draw_table(const std::vector<unsigned>& kinds, Index units, Index sampled_rows) {
  double coordinates = 0;
  for (const unsigned kind : kinds)
    coordinates += (kind & (kStrings | kCategories | kLevels | kDates)) != 0 ? 10 : 2;
  return coordinates * static_cast<double>(16 * sampled_rows + 64 * units);
}

std::shared_ptr<FeatureMap> draw_table_layer(const Context& context,
                                             const TableLayerOptions& options,
                                             const SampleIndex& sample, const Dataset& data,
                                             const SumLevels& sum_all) {
  require(std::ssize(options.kinds) == data.inputs.cols() && sample.size() == data.rows(),
          "The sample does not match the table.");
  TableDraw draw(context, options, sample, data);
  if (!sample.is_complete()) draw.sum_rare_levels(sum_all);
  draw.fit_all_curves();
  return draw.map();
}

}  // namespace randnet
