#include "features/table/columns.hpp"

#include <numbers>
#include <numeric>

#include "data/cells.hpp"
#include "support/random.hpp"

namespace randnet {
namespace {

constexpr Index kMostKnots = 64;
constexpr Index kMostIndicators = 12;
// Up to this many levels, indicators say all that a mean target would.
constexpr Index kFewLevels = 4;
// With more rows than this, a row's own target is too small a part of its level's mean to matter.
constexpr double kRareLevel = 100;
constexpr double kStrongEffects = 0.2;    // of the targets' variance
constexpr double kWhollyUnordered = 0.9;  // of the variance of the levels' effects
constexpr Index kCodeLength = 8;
constexpr double kMostUnsampledLevels = 0x1p21;

struct Level {
  double cell;
  double weight;
  Index first, count;  // among the rows in sorted order
};

class ColumnFitter {
 public:
  ColumnFitter(const ColumnTrainingData& training, Index column);
  CurveWriter fit() &&;

 private:
  [[nodiscard]] bool is_unsupervised() const { return training_.targets.cols() == 0; }
  [[nodiscard]] bool are_codes() const;
  [[nodiscard]] std::vector<Level> recurring_levels() const;
  void add_line();
  void add_cycles();
  void add_levels();
  void add_indicators(std::vector<Level> levels);
  void add_random_codes(const std::vector<Level>& levels);
  bool add_means(const std::vector<Level>& levels, bool only_if_unordered);
  bool add_means_of_all_rows(bool only_if_unordered);
  bool add_shrunk_means(const std::vector<Level>& levels, std::vector<RowMatrix> sums,
                        bool only_if_unordered);
  void add_lookup(const std::vector<Level>& levels, const RowMatrix& values);

  const ColumnTrainingData& training_;
  Index column_;
  std::vector<Index> order_;
  std::vector<Level> levels_;   // ascending, so the missing one is first if there is any
  std::vector<Level> numbers_;  // those of them that are finite numbers
  CurveWriter curves_;
};

Index rows_in(const std::vector<Level>& levels) {
  Index rows = 0;
  for (const Level& level : levels) rows += level.count;
  return rows;
}

ColumnFitter::ColumnFitter(const ColumnTrainingData& training, Index column)
    : training_(training), column_(column) {
  std::vector<std::pair<double, Index>> sorted(training.cells.rows());
  for (Index i = 0; i < std::ssize(sorted); ++i) sorted[i] = {training.cells(i, column), i};
  std::ranges::sort(sorted);
  for (const auto& [cell, row] : sorted) {
    if (levels_.empty() || levels_.back().cell != cell) {
      levels_.push_back({cell, 0, std::ssize(order_), 0});
    }
    levels_.back().weight += training.weights[row];
    ++levels_.back().count;
    order_.push_back(row);
  }
  std::ranges::copy_if(levels_, std::back_inserter(numbers_),
                       [](const Level& level) { return std::abs(level.cell) < kFirstTextCell; });
}

// Whether the numbers look like category codes: whole numbers that repeat.
bool ColumnFitter::are_codes() const {
  const auto is_whole = [](const Level& level) { return level.cell == std::floor(level.cell); };
  return (training_.kinds[column_] & kDates) == 0 && std::ranges::all_of(numbers_, is_whole) &&
         (std::ssize(numbers_) <= kMostIndicators ||
          2 * std::ssize(numbers_) <= rows_in(numbers_) || training_.rows_recur);
}

CurveWriter ColumnFitter::fit() && {
  if (levels_.size() < 2) return {};
  if (const Index derived = column_ - std::ssize(training_.kinds); derived >= 0) {
    if (training_.derived[derived].kind == Derivation::pair) {
      add_means(recurring_levels(), false);
    } else if (!numbers_.empty()) {
      add_line();
    }
    return std::move(curves_);
  }
  const unsigned kinds = training_.kinds[column_];
  const Index missing = levels_[0].cell == kMissingCell ? levels_[0].count : 0;
  const bool is_numeric = 2 * rows_in(numbers_) > std::ssize(order_) - missing;
  const bool may_be_levels = (kinds & (kStrings | kCategories)) != 0;
  if ((kinds & kLevels) != 0 || (may_be_levels && (!is_numeric || are_codes()))) {
    add_levels();
  } else if (!numbers_.empty()) {
    add_line();
    if ((kinds & kDates) != 0) add_cycles();
    if (is_unsupervised()) return std::move(curves_);
    const bool is_unordered = are_codes() && add_means(levels_, true);
    if ((add_means_of_all_rows(true) || is_unordered) && std::ssize(levels_) > kMostKnots) {
      curves_ = {};  // the line would only be noise
      add_levels();
    }
  }
  return std::move(curves_);
}

// Half rank and half a smoothly clipped z-score: the rank tames tails and stray cells, and the
// z-score keeps the gaps. A second coordinate marks missing cells.
void ColumnFitter::add_line() {
  std::vector<double> ranks;
  double total = 0;
  for (const Level& level : numbers_) {
    ranks.push_back(total + level.weight / 2);
    total += level.weight;
  }
  for (double& rank : ranks) rank /= total;
  const auto at = [&](double rank) {
    return std::min(std::ranges::lower_bound(ranks, rank) - ranks.begin(), std::ssize(ranks) - 1);
  };
  const double middle = numbers_[at(0.5)].cell;
  const auto spread_within = [&](double tail) {
    const double low = numbers_[std::max(at(tail) - 1, Index{0})].cell - middle;
    const double high = numbers_[at(1 - tail)].cell - middle;
    const double unit = std::max({high, -low, 1e-300});
    double sum = 0, squares = 0;
    for (const Level& level : numbers_) {
      const double x = std::clamp(level.cell - middle, low, high) / unit;
      sum += level.weight / total * x;
      squares += level.weight / total * x * x;
    }
    return unit * std::sqrt(std::max(squares - sum * sum, 0.0));
  };
  // The second estimate guards against a code such as -9999 in more than a hundredth of the cells.
  const double spread = std::max(std::min(spread_within(0.01), 5 * spread_within(0.1)), 1e-300);

  std::vector<Index> chosen;  // denser towards the ends, where the curvature is greatest
  for (Index k = 0; k < std::min(kMostKnots, std::ssize(ranks)); ++k) {
    const double rank =
        (1 - std::cos(std::numbers::pi * static_cast<double>(k) / (kMostKnots - 1))) / 2;
    const Index place = std::ssize(ranks) <= kMostKnots ? k : at(rank);
    // A common value may follow rare ones, or precede them, and must not hide the nearest.
    for (Index near = place - 1; near <= place; ++near) {
      const bool is_wanted = near == place || (near >= 0 && ranks[place] - ranks[near] > 0.02);
      if (is_wanted && (chosen.empty() || chosen.back() < near)) chosen.push_back(near);
    }
  }
  const auto is_absent = [](const Level& level) { return !is_number_cell(level.cell); };
  const bool has_missing = std::ranges::any_of(levels_, is_absent);
  RowMatrix values = RowMatrix::Zero(std::ssize(chosen) + 2, has_missing ? 2 : 1);
  std::vector<double> knots;
  for (const Index place : chosen) {
    const double z = std::clamp((numbers_[place].cell - middle) / spread, -1e6, 1e6);
    values(std::ssize(knots), 0) =
        std::numbers::sqrt3 * (ranks[place] - 0.5) + z / std::sqrt(1 + z * z / 9) / 2;
    knots.push_back(numbers_[place].cell);
  }
  if (has_missing) values(values.rows() - 1, 1) = 1;
  curves_.add(column_, CurveKind::line, knots, values);
}

// The phase of the day, the week and the year: on a circle for the kernel, and straight for rules.
void ColumnFitter::add_cycles() {
  constexpr double kDay = 86'400;
  constexpr Index kSteps = 28;
  std::vector<double> knots(kSteps + 1);
  RowMatrix values = RowMatrix::Zero(kSteps + 3, 3);
  for (const double period : {kDay, 7 * kDay, 365.2425 * kDay}) {
    const auto has_other_phase = [&](const Level& level) {
      return std::remainder(level.cell - numbers_[0].cell, period) != 0;
    };
    const bool repeats = numbers_.back().cell - numbers_[0].cell > 1.5 * period;
    if (!repeats || std::ranges::none_of(numbers_, has_other_phase)) continue;
    for (Index k = 0; k <= kSteps; ++k) {
      const double phase = static_cast<double>(k) / kSteps;
      knots[k] = phase * period;
      values.row(k) << std::cos(2 * std::numbers::pi * phase),
          std::sin(2 * std::numbers::pi * phase), phase - 0.5;
    }
    curves_.add(column_, CurveKind::line, knots, values, period);
  }
}

// Among many, the levels of one row each are pooled. They then stand for levels that training never
// saw.
std::vector<Level> ColumnFitter::recurring_levels() const {
  std::vector<Level> levels = levels_;
  if (std::ssize(levels) > kMostIndicators && !training_.rows_recur) {
    std::erase_if(levels, [](const Level& level) { return level.count == 1; });
  }
  return levels;
}

void ColumnFitter::add_levels() {
  const std::vector<Level> levels = recurring_levels();
  add_indicators(levels);
  if (is_unsupervised()) return add_random_codes(levels);
  add_means(levels, false);
  add_means_of_all_rows(false);
}

void ColumnFitter::add_indicators(std::vector<Level> levels) {
  std::ranges::stable_sort(levels, std::greater(), &Level::weight);
  levels.resize(std::min(std::ssize(levels), kMostIndicators));
  // One of many equally rare levels is not worth a coordinate.
  std::erase_if(levels, [&](const Level& level) {
    return std::ssize(levels_) > kMostIndicators &&
           level.weight < 0.005 * static_cast<double>(order_.size());
  });
  std::ranges::sort(levels, {}, &Level::cell);
  const Index count = std::ssize(levels);
  if (levels_.size() == 2) {  // one coordinate will do, with any new level half way
    add_lookup(levels, RowMatrix{{-0.5}, {0.5}, {0}});
  } else {
    add_lookup(levels, RowMatrix::Identity(count + 1, count));
  }
}

// Without targets, these set all levels about as far apart as indicators would.
void ColumnFitter::add_random_codes(const std::vector<Level>& levels) {
  if (std::ssize(levels) <= kMostIndicators) return;
  Random random(training_.seed, -1 - column_);
  RowMatrix codes = RowMatrix::Zero(std::ssize(levels) + 1, kCodeLength);
  for (double& code : codes.topRows(std::ssize(levels)).reshaped()) {
    code = random.normal() / std::sqrt(kCodeLength);
  }
  add_lookup(levels, codes);
}

bool ColumnFitter::add_means(const std::vector<Level>& levels, bool only_if_unordered) {
  const Index count = std::ssize(levels), outputs = training_.targets.cols();
  const bool are_many =
      static_cast<double>(rows_in(levels)) < kRareLevel * static_cast<double>(count);
  const RowMatrix& targets = are_many ? training_.residuals : training_.targets;
  std::vector<RowMatrix> sums(kTableParts, RowMatrix::Zero(count, outputs + 1));
  for (Index k = 0; k < count; ++k) {
    for (const Index row : std::span(order_).subspan(levels[k].first, levels[k].count)) {
      auto sum = sums[training_.parts[row]].row(k);
      sum.head(outputs) += training_.weights[row] * targets.row(row);
      sum[outputs] += training_.weights[row];
    }
  }
  return add_shrunk_means(levels, std::move(sums), only_if_unordered);
}

// These are of the targets themselves, since only the sample has residuals.
bool ColumnFitter::add_means_of_all_rows(bool only_if_unordered) {
  const auto found = training_.of_all_rows.find(column_);
  if (found == training_.of_all_rows.end()) return false;
  const LevelSums& all = found->second;
  std::vector<Level> levels;
  std::vector<Index> kept;
  for (Index k = 0; k < all.rows(); ++k) {
    if (all(k, 1) == 1) continue;
    levels.push_back({all(k, 0), 0, 0, nearest_index(all(k, 1))});
    kept.push_back(k);
  }
  const Index width = (all.cols() - kFirstLevelSum) / kTableParts;
  std::vector<RowMatrix> sums(kTableParts);
  for (Index part = 0; part < kTableParts; ++part) {
    sums[part] = all(kept, Eigen::seqN(kFirstLevelSum + part * width, width));
  }
  return add_shrunk_means(levels, std::move(sums), only_if_unordered);
}

// Each level's mean target, shrunk as under a random-effects model, and the logarithm of its count.
// `sums` has each part's, with the weight last. Returns whether the levels have strong effects that
// owe nothing to their order.
bool ColumnFitter::add_shrunk_means(const std::vector<Level>& levels, std::vector<RowMatrix> sums,
                                    bool only_if_unordered) {
  const Index count = std::ssize(levels), outputs = sums[0].cols() - 1;
  // The targets of part 0 are not to be seen, so its place takes the totals. They enter
  // only the table for predictions, which no held-out row is scored by.
  const RowMatrix unseen = sums[0];
  sums[0].setZero();
  for (Index part = 1; part < kTableParts; ++part) sums[0] += sums[part];

  // The variance of the levels' effects, from all levels and from neighbours alone. Noise by itself
  // would make each of `between` and `steps` about as large as its number of terms.
  double between = 0, steps = 0, step_weight = 0, seen = 0;
  for (Index k = 0, last = -1; k < count; ++k) {
    const double weight = sums[0](k, outputs);
    if (weight == 0) continue;
    const RowVector mean = sums[0].row(k).head(outputs) / weight;
    between += weight * mean.squaredNorm();
    if (last >= 0) {
      const double before = sums[0](last, outputs), joint = weight * before / (weight + before);
      steps += joint * (mean - sums[0].row(last).head(outputs) / before).squaredNorm();
      step_weight += 2 * joint;
    }
    last = k;
    ++seen;
  }
  if (seen <= kFewLevels) return false;
  const double total = sums[0].col(outputs).sum();
  const double effects = std::max((between - seen) / total, 0.0);
  const double excess = steps - (seen - 1);
  const bool is_ordered = excess < 4 * std::sqrt(3 * seen) || excess / step_weight < 0.3 * effects;
  if (only_if_unordered && is_ordered) return false;
  const double prior = std::clamp((1 - effects) / std::max(effects, 1e-9), 1.0, kRareLevel);

  const auto is_rare = [&](Index k) { return sums[0](k, outputs) < kRareLevel; };
  const bool crosses = sums[0].col(outputs).minCoeff() < kRareLevel;
  const Index tables = crosses ? tables_of(CurveKind::cross_fitted_lookup) : 1;
  RowMatrix values = RowMatrix::Zero(tables * (count + 1), outputs + (only_if_unordered ? 0 : 1));
  for (Index table = 0; table < tables; ++table) {
    for (Index k = 0; k < count; ++k) {
      RowVector sum = sums[0].row(k);
      if (is_rare(k) && table == 0) sum += unseen.row(k);
      if (is_rare(k) && table > 1) sum -= sums[table - 1].row(k);
      auto row = values.row(table * (count + 1) + k);
      row.head(outputs) = 2 * sum.head(outputs) / (sum[outputs] + prior);
      if (!only_if_unordered) row[outputs] = std::log(static_cast<double>(levels[k].count)) / 3;
    }
  }
  add_lookup(levels, values);
  return effects > kStrongEffects && excess / step_weight > kWhollyUnordered * effects;
}

// Each table of `values` has a row for each level, and one for any other.
void ColumnFitter::add_lookup(const std::vector<Level>& levels, const RowMatrix& values) {
  if (levels.empty()) return;
  const Index count = std::ssize(levels), tables = values.rows() / (count + 1);
  const Index skipped = levels[0].cell == kMissingCell ? 1 : 0;
  std::vector<double> knots;
  std::vector<Index> rows;
  for (Index k = skipped; k < count; ++k) {
    knots.push_back(levels[k].cell);
    rows.push_back(k);
  }
  if (knots.empty()) {  // a curve needs one, which is then like any other level
    knots.push_back(0);
    rows.push_back(count);
  }
  rows.insert(rows.end(), {count, skipped == 1 ? 0 : count});
  RowMatrix arranged(tables * std::ssize(rows), values.cols());
  for (Index k = 0; k < arranged.rows(); ++k) {
    arranged.row(k) = values.row(k / std::ssize(rows) * (count + 1) + rows[k % std::ssize(rows)]);
  }
  curves_.add(column_, tables > 1 ? CurveKind::cross_fitted_lookup : CurveKind::lookup, knots,
              arranged);
}

}  // namespace

LevelQuery levels_beyond_sample(const Context& context, const RowMatrix& cells,
                                const std::vector<unsigned>& kinds, Index rows) {
  std::vector<Vector> sampled(cells.cols());
  std::vector<double> rates(cells.cols());
  const auto size = static_cast<double>(cells.rows()), all = static_cast<double>(rows);
  context.parallel_for(cells.cols(), [&](Index j, int) {
    const auto is_code = [](double cell) { return cell == std::floor(cell); };
    const bool is_measure = (kinds[j] & kLevels) == 0 && (kinds[j] & (kDates | kDurations)) != 0;
    if (is_measure || ((kinds[j] & kLevels) == 0 && !std::ranges::all_of(cells.col(j), is_code)))
      return;
    std::vector<double> sorted(cells.col(j).begin(), cells.col(j).end()), levels;
    std::ranges::sort(sorted);
    double lone = 0, rare = 0;  // sampled rows, whose level has one of them, or few
    for (auto first = sorted.begin(); first != sorted.end();) {
      const auto end = std::upper_bound(first, sorted.end(), *first);
      const auto count = static_cast<double>(end - first);
      lone += count == 1 ? 1 : 0;
      rare += count < kRareLevel ? count : 0;
      levels.push_back(*std::exchange(first, end));
    }
    // If one row in ten had a twin in the whole table, so many would have one in the sample.
    const bool repeats = size - lone > 0.1 * size * size / all;
    if (!repeats || rare < 0.05 * size) return;
    sampled[j] = Vector::Map(levels.data(), std::ssize(levels));
    // By Good and Turing, the lone rows' share is that of the rows whose level the sample lacks.
    rates[j] = std::min(kMostUnsampledLevels / std::max(all * lone / size, 1.0), 1.0);
  });
  LevelQuery query{};
  for (Index j = 0; j < cells.cols(); ++j) {
    if (rates[j] == 0) continue;
    query.columns.push_back(j);
    query.sampled.push_back(std::move(sampled[j]));
    query.rates.push_back(rates[j]);
  }
  return query;
}

Parts::Values fit_curves(const Context& context, const ColumnTrainingData& training) {
  std::vector<CurveWriter> columns(training.cells.cols());
  context.parallel_for(std::ssize(columns), [&](Index column, int) {
    columns[column] = ColumnFitter(training, column).fit();
  });
  CurveWriter all;
  for (const CurveWriter& column : columns) all.append(column);
  // A table of nothing but constants and IDs still makes a model, which predicts the mean.
  if (all.empty()) all.add(0, CurveKind::lookup, {0}, RowMatrix::Zero(3, 1));
  return all.parts();
}

}  // namespace randnet
