#include "features/table/interactions.hpp"

#include <array>
#include <numeric>
#include <set>
#include <unordered_map>

#include "data/cells.hpp"
#include "data/column_statistics.hpp"
#include "features/table/float_algebra.hpp"

namespace randnet {
namespace {

constexpr Index kMostContrasts = 16, kMostPairs = 8;
constexpr Index kContrastRows = 4096, kContrastCandidates = 128, kFewestContrastValues = 16;
constexpr float kLeastContrastCorrelation = 0.5F;
// What a contrast must explain beyond the single columns: a share of the targets' variance,
// and so many rows' worth.
constexpr double kLeastContrastShare = 0.005, kLeastContrastRows = 30;
constexpr Index kMostPairedColumns = 24;
constexpr double kLeastPairedVariety = 18;  // rules can tell fewer levels apart
constexpr float kPairPriorRows = 4;
constexpr double kLeastPairEvidence = 5;  // noise alone gives a deviation of about 1.4

// A row's weight, and then its weighted targets.
using WeightedTargets = Eigen::Array<float, 5, 1>;
using WeightedRows = std::vector<WeightedTargets>;

struct Scored {
  double score;
  DerivedColumn column;
};

std::vector<Scored> best_of(std::vector<Scored> all, double least, Index most) {
  std::erase_if(all, [&](const Scored& one) { return !(one.score > least); });
  std::ranges::stable_sort(all, std::greater(), &Scored::score);
  all.resize(std::min(std::ssize(all), most));
  return all;
}

// A column's values in a few steps. A common value has one to itself.
class StepFit {
 public:
  StepFit(const Vector& values, const WeightedRows& rows) : steps_(values.size()) {
    Vector sorted = values.head(std::min(values.size(), Index{256}));
    std::sort(sorted.begin(), sorted.end());
    std::array<double, kSteps - 1> edges{};
    for (Index k = 1; k < kSteps; ++k) edges[k - 1] = sorted[k * sorted.size() / kSteps];
    for (Index i = 0; i < values.size(); ++i) {
      std::size_t below = 0;
      for (std::size_t half = kSteps / 2; half > 0; half /= 2) {
        below += edges[below + half - 1] < values[i] ? half : 0;
      }
      steps_[i] = 2 * below + (below < edges.size() && edges[below] == values[i] ? 1 : 0);
      sums_[steps_[i]] += rows[i];
    }
  }

  // The sum of squares that the steps' means explain.
  [[nodiscard]] double explained() const {
    double total = 0;
    for (const WeightedTargets& sum : sums_) total += sum.tail<4>().square().sum() / (sum[0] + 1);
    return total;
  }

  void subtract_from(WeightedRows& rows) const {
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      const WeightedTargets& sum = sums_[steps_[i]];
      rows[i].tail<4>() -= rows[i][0] / (sum[0] + 1) * sum.tail<4>();
    }
  }

 private:
  static constexpr Index kSteps = 16;

  std::vector<std::size_t> steps_;
  WeightedRows sums_ = WeightedRows(2 * kSteps, WeightedTargets::Zero());
};

// A date has no zero, and the coordinates of a text have no kind.
bool is_amount(unsigned kind) { return kind == kNumbers || kind == kDurations; }

// Only columns that rise together are tried. Between those, no single coordinate shows the ratio.
std::vector<Scored> best_contrasts(const Context& context, const Subsample& subsample,
                                   const RowMatrix& cells, const WeightedRows& rows,
                                   const std::vector<unsigned>& kinds, const Encoding& encoding) {
  const Index count = std::min(cells.rows(), kContrastRows);
  std::vector<Index> columns, coordinates;
  for (const auto [column, coordinate, knots] : encoding.lines()) {
    if (knots < kFewestContrastValues || !is_amount(kinds[column])) continue;
    columns.push_back(column);
    coordinates.push_back(coordinate);
  }
  if (columns.size() < 2) return {};
  FloatRows x = subsample.coordinates(Eigen::seqN(0, count), coordinates);
  centre<float>(x, Vector::Ones(count));
  const FloatRows products = float_product(x.transpose(), x);
  std::vector<Scored> tried;
  for (Index a = 0; a < x.cols(); ++a) {
    for (Index b = 0; b < a; ++b) {
      const float correlation = products(a, b) / std::sqrt(products(a, a) * products(b, b));
      if (!(correlation > kLeastContrastCorrelation)) continue;
      tried.push_back({correlation, {Derivation::contrast, columns[b], columns[a]}});
    }
  }
  tried = best_of(std::move(tried), 0, kContrastCandidates);
  if (tried.empty()) return {};
  const double least = kLeastContrastShare * static_cast<double>(count) + kLeastContrastRows;
  // What single columns explain is taken away, so that a ratio which the table has is not chosen.
  WeightedRows left(rows.begin(), rows.begin() + count);
  for (const Index column : columns) {
    const StepFit fit(cells.col(column).head(count), left);
    if (fit.explained() > least) fit.subtract_from(left);
  }
  context.parallel_for(std::ssize(tried), [&](Index k, int) {
    const Vector a = cells.col(tried[k].column.first).head(count);
    const Vector b = cells.col(tried[k].column.second).head(count);
    tried[k].score = StepFit(a.binaryExpr(b, &contrast_of), left).explained();
  });
  return best_of(std::move(tried), least, kMostContrasts);
}

// A column of levels, with the rows of each together.
struct Grouping {
  Grouping() = default;
  Grouping(const RowMatrix& cells, Index of);

  Index column = 0;
  std::vector<Index> order, ends, levels;  // the last has each row's
  std::vector<double> recurring;
  double variety = 0;  // the number of levels, if they were equally common
  double evidence = 0;
};

Grouping::Grouping(const RowMatrix& cells, Index of) : column(of), levels(cells.rows()) {
  std::unordered_map<double, Index> known;
  for (Index i = 0; i < cells.rows(); ++i) {
    const double cell = cells(i, column) + 0.0;
    levels[i] = known.try_emplace(cell, std::ssize(known)).first->second;
    ends.resize(known.size());
    if (++ends[levels[i]] == 2 && cell != kMissingCell) recurring.push_back(cell);
  }
  double entropy = 0;
  for (const Index count : ends) {
    const double share = static_cast<double>(count) / static_cast<double>(cells.rows());
    entropy -= share * std::log(share);
  }
  variety = std::exp(entropy);
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), Index{0});
  order.resize(levels.size());
  for (Index i = 0; i < cells.rows(); ++i) order[ends[levels[i]]++] = i;
}

// Calls visit(row, the shrunk mean of the other rows) for the rows that share both of its levels.
template <class Visit>
void for_left_out_means(const Grouping& a, const Grouping& b, const WeightedRows& rows,
                        const Visit& visit) {
  WeightedRows sums(b.ends.size(), WeightedTargets::Zero());
  for (Index first = 0; const Index end : a.ends) {
    const auto group = std::span(a.order).subspan(first, end - first);
    for (const Index i : group) sums[b.levels[i]] += rows[i];
    for (const Index i : group) {
      const WeightedTargets others = sums[b.levels[i]] - rows[i];
      visit(i, Eigen::Array4f(others.tail<4>() / (others[0] + kPairPriorRows)));
    }
    for (const Index i : group) sums[b.levels[i]].setZero();
    first = end;
  }
}

// How well those means predict the rows, in standard errors.
double evidence_for(const Grouping& a, const Grouping& b, const WeightedRows& rows) {
  double sum = 0, of_means = 0, of_targets = 0;
  for_left_out_means(a, b, rows, [&](Index i, const Eigen::Array4f& mean) {
    sum += (mean * rows[i].tail<4>()).sum();
    of_means += mean.square().sum();
    of_targets += rows[i].tail<4>().square().sum();
  });
  return sum / std::sqrt(of_means * of_targets / static_cast<double>(rows.size()) + 1e-30);
}

// `levels` gets those of their columns.
std::vector<Scored> best_pairs(const Context& context, const RowMatrix& cells, WeightedRows rows,
                               const std::vector<Index>& columns, std::set<double>& levels) {
  if (columns.size() < 2) return {};
  std::vector<Grouping> groupings(columns.size());
  context.parallel_for(std::ssize(columns), [&](Index k, int) {
    groupings[k] = Grouping(cells, columns[k]);
    groupings[k].evidence = evidence_for(groupings[k], groupings[k], rows);
  });
  std::ranges::stable_sort(groupings, std::greater(), &Grouping::evidence);
  groupings.resize(std::min(std::ssize(groupings), kMostPairedColumns));
  std::vector<Scored> tried;
  for (Index a = 0; a < std::ssize(groupings); ++a) {
    WeightedRows left = rows;
    for_left_out_means(groupings[a], groupings[a], rows, [&](Index i, const Eigen::Array4f& mean) {
      left[i].tail<4>() -= left[i][0] * mean;
    });
    rows = std::move(left);
    for (Index b = 0; b < a; ++b) {
      const bool are_many = groupings[a].variety * groupings[b].variety >= kLeastPairedVariety;
      if (are_many) tried.push_back({0, {Derivation::pair, b, a}});
    }
  }
  context.parallel_for(std::ssize(tried), [&](Index k, int) {
    const DerivedColumn& pair = tried[k].column;
    tried[k].score = evidence_for(groupings[pair.first], groupings[pair.second], rows);
  });
  tried = best_of(std::move(tried), kLeastPairEvidence, kMostPairs);
  for (Scored& one : tried) {
    for (Index* place : {&one.column.first, &one.column.second}) {
      levels.insert(groupings[*place].recurring.begin(), groupings[*place].recurring.end());
      *place = groupings[*place].column;
    }
  }
  return levels.empty() ? std::vector<Scored>() : tried;
}

}  // namespace

Parts::Values find_interactions(const Context& context, const Subsample& subsample,
                                const RowMatrix& cells, const RowMatrix& targets,
                                const std::vector<unsigned>& kinds, const Encoding& encoding) {
  WeightedRows rows(cells.rows(), WeightedTargets::Zero());
  for (Index i = 0; i < cells.rows(); ++i) {
    rows[i][0] = subsample.weights[i];
    rows[i].segment(1, targets.cols()) = rows[i][0] * targets.row(i).transpose().cast<float>();
  }
  std::set<double> levels;
  std::vector<DerivedColumn> found;
  for (const auto& some :
       {best_contrasts(context, subsample, cells, rows, kinds, encoding),
        best_pairs(context, cells, rows, encoding.columns_of_levels(), levels)}) {
    for (const Scored& one : some) found.push_back(one.column);
  }
  return DerivedColumns::parts(found, {levels.begin(), levels.end()});
}

}  // namespace randnet
