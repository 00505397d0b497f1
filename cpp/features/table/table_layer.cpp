#include "features/table/table_layer.hpp"

#include <numeric>
#include <unordered_set>

#include "data/cells.hpp"
#include "features/table/columns.hpp"
#include "features/table/float_algebra.hpp"
#include "features/table/metric.hpp"
#include "features/table/trees.hpp"
#include "support/decompositions.hpp"
#include "support/random.hpp"

namespace randnet {
namespace {

// With fewer distinct rows the layer is drawn without targets, since an honest hold-out of a fifth
// would be too small to choose alpha.
constexpr Index kFewestRowsToLearn = 100;
// Rows that recur this often are taken for the whole population, and not for a sample of it.
constexpr double kRecurrences = 4;
constexpr Index kMostSubsampleOutputs = 32;
constexpr Index kMostMeanTargets = 4;
constexpr double kUnitsForOneOutput = 1792;
constexpr double kUsualRules = 640;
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

// The targets are centred, and reduced to a few columns by a random projection if there are many.
void read_targets(const Dataset& data, std::uint64_t seed, Subsample& subsample) {
  const Vector weights = subsample.weights.cast<double>();
  const bool are_classes = data.targets.layout() == Rows::Layout::labels;
  const Index outputs = data.targets.cols();
  RowVector scales = RowVector::Ones(outputs);
  const ColumnStatistics statistics = column_statistics(Context(1), data.targets, data.weights);
  for (Index k = 0; !are_classes && k < outputs; ++k) {
    const double deviation = std::sqrt(statistics.squares[k] / statistics.weight);
    const bool varies = deviation > kConstantDeviation * std::abs(statistics.mean[k]);
    scales[k] = varies ? 1 / deviation : 0;
  }
  RowMatrix targets;
  if (outputs > kMostSubsampleOutputs) {
    Random random(seed, 3);
    RowMatrix mixing(outputs, kMostSubsampleOutputs);
    for (double& entry : mixing.reshaped()) entry = random.normal();
    targets.setZero(data.rows(), kMostSubsampleOutputs);
    data.targets.for_each_entry([&](Index row, Index col, double value) {
      targets.row(row) += value * scales[col] * mixing.row(col);
    });
  } else {
    targets = data.targets.read() * scales.asDiagonal();
    if (are_classes && outputs == 2) targets = targets.rightCols(1).eval();
  }
  const RowVector means = centre<double>(targets, weights);
  if (are_classes && outputs <= kMostSubsampleOutputs) {
    subsample.shares = means.cast<float>();
  } else {
    targets /= std::max(std::sqrt(column_squares(targets, weights).sum() / weights.sum()), 1e-100);
  }
  subsample.targets = targets.cast<float>();
}

// The leading principal components of the subsample's targets, at a total variance of 1. There is a
// row for each sampled row, which is zero outside the subsample.
RowMatrix targets_for_means(const Context& context, const Subsample& subsample,
                            const std::vector<Index>& seen, Index rows) {
  const Matrix targets = subsample.targets.cast<double>();
  const Matrix weighted = subsample.weights.cast<double>().cwiseSqrt().asDiagonal() * targets;
  const Eigenpairs pairs = eigenpairs(context, gram(context, weighted));
  const Index rank = (pairs.values.array() > 1e-6 * pairs.values[0]).count();
  const Index kept = std::clamp(rank, Index{1}, kMostMeanTargets);
  const double variance = pairs.values.head(kept).sum() / static_cast<double>(subsample.rows());
  RowMatrix components = RowMatrix::Zero(rows, kept);
  components(seen, Eigen::placeholders::all) =
      multiply(context, targets, pairs.vectors.leftCols(kept)) /
      std::sqrt(std::max(variance, 1e-30));
  return components;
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
                      const std::vector<Index>& seen, const Vector& weights, RowMatrix targets,
                      std::uint64_t seed) {
  if (encoding.in_sample().empty()) return targets;
  const Eigen::VectorXf roots = weights(seen).cwiseSqrt().cast<float>();
  FloatRows x =
      encode_all(context, encoding, cells, seen)(Eigen::placeholders::all, encoding.in_sample());
  centre<float>(x, weights(seen));
  FloatRows left = targets(seen, Eigen::placeholders::all).cast<float>();
  const auto ridge = static_cast<double>(x.cols());
  left -= float_product(
      x, float_ridge(context, roots.asDiagonal() * x, roots.asDiagonal() * left, ridge));
  left = tree_residuals(context, {std::move(x), left, roots.cwiseAbs2(), {}}, seed);
  left *= roots.norm() / std::max((roots.asDiagonal() * left).norm(), 1e-15F);
  targets(seen, Eigen::placeholders::all) = left.cast<double>();
  return targets;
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
double useful_share(const Subsample& subsample, const GrownRules& rules) {
  const double unexplained = subsample.weights.dot(rules.residuals.cwiseAbs2()) /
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
                                             const SampleIndex& sample, const Dataset& data) {
  require(std::ssize(options.kinds) == data.inputs.cols() && sample.size() == data.rows(),
          "The sample does not match the table.");
  const RowMatrix cells = data.inputs.read();
  const std::vector<Index> distinct = distinct_inputs(data.inputs);
  const std::vector<Index> parts = parts_of_rows(data.inputs, kTableParts);
  Vector weights = data.read_weights();
  weights /= weights.mean();

  // Rows are held out by their inputs. That tells nothing where new rows will repeat old ones, and
  // the layer then does without targets: a unit for each distinct row can fit them all.
  const double sampled_rows =
      static_cast<double>(options.rows * sample.size()) / sample.distinct_among(options.rows);
  const bool rows_recur = sampled_rows >= kRecurrences * static_cast<double>(distinct.size());
  const bool is_unsupervised =
      std::ssize(distinct) < kFewestRowsToLearn ||
      (rows_recur && (std::ssize(distinct) <= options.units ||
                      has_key_column(cells, options.kinds, std::ssize(distinct))));
  std::vector<Index> seen;
  for (Index row = 0; !is_unsupervised && row < data.rows(); ++row) {
    if (parts[row] != 0) seen.push_back(row);
  }

  Subsample subsample;
  RowMatrix mean_targets;
  if (!seen.empty()) {
    subsample.weights = (weights(seen) / weights(seen).mean()).cast<float>();
    read_targets(data.select(seen), options.seed, subsample);
    if (subsample.targets.isZero(0)) seen.clear();  // as when a stream begins with one class
  }
  if (!seen.empty()) mean_targets = targets_for_means(context, subsample, seen, data.rows());
  const auto curves_for = [&](const RowMatrix& residuals) {
    return fit_curves(context, {cells, options.kinds, weights, parts, mean_targets, residuals,
                                rows_recur, options.seed});
  };
  Parts::Values values = curves_for(mean_targets);
  const Parts first_curves("table", values);
  if (const Encoding first(first_curves, cells.cols()); first.is_out_of_fold()) {
    values =
        curves_for(unexplained(context, first, cells, seen, weights, mean_targets, options.seed));
  }
  const Parts curves("table", values);
  const Encoding encoding(curves, cells.cols());

  Vector chances = weights;
  Index kernel_units = options.units;
  FloatRows metric;
  if (!seen.empty()) {
    subsample.coordinates = encode_all(context, encoding, cells, seen);
    LearnedMetric learned;
    GrownRules rules;
    context.parallel_for(2, [&](Index task, int) {
      if (task == 0) learned = learn_metric(context, subsample, options.seed);
      if (task == 1)
        rules = grow_rules(context, subsample, rules_among(options.units, subsample.rows()),
                           options.seed);
    });
    // Centres go where the pilot and the trees still err, as support vectors would.
    chances.setZero();
    const Eigen::VectorXf residuals =
        (1 - kTreesShareOfResiduals) * learned.residuals + kTreesShareOfResiduals * rules.residuals;
    chances(seen) = residuals.cwiseProduct(subsample.weights).cast<double>();
    metric = std::move(learned.metric);
    if (options.may_narrow) {
      const double share = useful_share(subsample, rules);
      kernel_units = nearest_index(share * static_cast<double>(kernel_units));
      rules.keep(nearest_index(share * static_cast<double>(rules.units.size())));
    }
    kernel_units -= std::ssize(rules.units);
    values.merge(Rules::parts(rules.tests, rules.units, rule_height(subsample.rows())));
  }
  const FloatRows centres = encode_all(context, encoding, cells,
                                       draw_centres(distinct, chances, kernel_units, options.seed));
  if (seen.empty()) metric = at_bandwidth(FloatRows::Ones(1, centres.cols()), centres);
  values.insert({{"inputs", cells.cols()},
                 {"saw_targets", !seen.empty()},
                 {"metric", RowMatrix(metric.cast<double>())},
                 {"centres", RowMatrix(centres.cast<double>())}});
  return make_map("table", std::move(values));
}

}  // namespace randnet
