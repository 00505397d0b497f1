// The table layer: cells become coordinates, and those give kernel units and then rule units.
// Trend units come last, straight from the cells.
#include "features/feature_map.hpp"
#include "features/table/encoding.hpp"
#include "features/table/kernel_units.hpp"
#include "features/table/rules.hpp"
#include "features/table/trends.hpp"
#include "support/lazy.hpp"

namespace randnet {
namespace {

class TableMap final : public FeatureMap {
 public:
  explicit TableMap(Parts given, bool as_trained = false)
      : FeatureMap(std::move(given)),
        inputs_(parts().count("inputs")),
        partition_(stored_partition(kTableParts)),
        as_trained_(as_trained),
        encoding_(parts(), inputs_),
        rules_(parts(), encoding_.width()),
        trends_(parts(), inputs_),
        centres_(parts().matrix("centres", Parts::kAny, encoding_.width())),
        full_(checked_metric(), centres_),
        single_(full_.metric.cast<float>(), centres_.cast<float>()) {}

  [[nodiscard]] Index inputs() const override { return inputs_; }
  [[nodiscard]] Index width() const override {
    return centres_.rows() + rules_.size() + trends_.size();
  }
  void fill(const Rows& x, RowBlock<double> out) const override { fill_with(full_, x, out); }
  void fill_single(const Rows& x, Arithmetic, RowBlock<float> out) const override {
    fill_with(single_, x, out);
  }

  [[nodiscard]] const FeatureMap& as_trained() const override {
    if (!encoding_.is_out_of_fold()) return *this;
    return *twin_.get([this] { return std::make_unique<TableMap>(parts(), true); });
  }
  [[nodiscard]] Partition partition() const override { return partition_; }

  [[nodiscard]] bool has_local_units() const override { return true; }
  [[nodiscard]] RowVector sensitivities(const Context& context, const Matrix& weights,
                                        const RowMatrix&) const override;

  [[nodiscard]] double multiply_adds() const override {
    return static_cast<double>(full_.metric.size() + centres_.size() + 16 * width());
  }
  [[nodiscard]] bool suits_floats(const ColumnStatistics&) const override { return true; }
  // Other units would take over a part of a rounded trend, and would not carry it on.
  [[nodiscard]] double dynamic_range(const ColumnStatistics&) const override {
    return trends_.size() > 0 ? kInfinity : 1;
  }
  // Kernel units differ from each other in their last digits.
  [[nodiscard]] bool is_diverse(const ColumnStatistics&, Index) const override { return false; }

 private:
  [[nodiscard]] std::vector<Block> make_blocks() const override {
    std::vector<Block> found{{"kernel units", 0, centres_.rows(), Bounds::minus_one_to_one}};
    if (rules_.size() > 0) {
      found.push_back({"rules", centres_.rows(), rules_.size(), Bounds::minus_one_to_one, true});
      for (int k = 0; k <= kMostRuleDoublings; ++k) {
        found.back().penalty_scales.push_back(std::ldexp(kLeastRuleHeight, k) / rules_.height());
      }
    }
    if (trends_.size() > 0) found.push_back({"trends", width() - trends_.size(), trends_.size()});
    return found;
  }

  template <class T>
  struct Kernel {
    Kernel(RowMatrixOf<T> given, const RowMatrixOf<T>& centres)
        : metric(std::move(given)), units(under_metric<T>(centres, metric)) {}
    RowMatrixOf<T> metric;
    KernelUnits<T> units;
  };

  [[nodiscard]] const RowMatrix& checked_metric() const {
    const RowMatrix& metric = parts().matrix("metric", Parts::kAny, encoding_.width());
    require(metric.rows() == 1 || metric.rows() == metric.cols(),
            "'metric' should be square, or one row.");
    require(std::max(metric.cwiseAbs().maxCoeff(), centres_.cwiseAbs().maxCoeff()) < 1e6,
            "'metric' or 'centres' are too large.");
    return metric;
  }

  template <class T>
  void fill_from(const Kernel<T>& kernel, const RowMatrix& coordinates, RowBlock<T> out,
                 bool is_walk = false) const {
    kernel.units.fill(under_metric<T>(coordinates.cast<T>(), kernel.metric),
                      out.leftCols(centres_.rows()), is_walk);
    rules_.fill<T>(coordinates, out.middleCols(centres_.rows(), rules_.size()));
  }

  template <class T>
  void fill_with(const Kernel<T>& kernel, const Rows& x, RowBlock<T> out) const {
    for (Index first = 0; first < x.rows(); first += kRowsInCache) {
      const RowMatrix cells = x.slice(first, kRowsInCache).read();
      RowBlock<T> own = out.middleRows(first, cells.rows());
      fill_from<T>(kernel, encoding_.encode(cells, as_trained_), own, x.is_walk());
      own.rightCols(trends_.size()) = trends_.units(cells).cast<T>();
    }
  }

  Index inputs_;
  Partition partition_;
  bool as_trained_;
  Encoding encoding_;
  Rules rules_;
  Trends trends_;
  const RowMatrix& centres_;
  Kernel<double> full_;
  Kernel<float> single_;
  Lazy<std::unique_ptr<TableMap>> twin_;
};

// Permutation importance. The centres are rows of the table in random order, so shifting a column
// by one row permutes it.
RowVector TableMap::sensitivities(const Context& context, const Matrix& weights,
                                  const RowMatrix&) const {
  const double affordable = 2e10 / (static_cast<double>(inputs_) * multiply_adds());
  const Index count = std::min(centres_.rows(), nearest_index(std::clamp(affordable, 32.0, 512.0)));
  const auto scores_of = [&](const RowMatrix& rows) {
    RowMatrix features = RowMatrix::Zero(count, width()), scores(count, weights.cols());
    fill_from<double>(full_, rows, features);
    gemm<double>(scores, features, weights);
    return scores;
  };
  const RowMatrix scores = scores_of(centres_.topRows(count));
  // The centres have no cells, so a trend counts as independent of the other units.
  const RowMatrix of_trends = kTrendDeviation * weights.bottomRows(trends_.size());
  RowMatrix varied = scores;
  for (Index i = 0; i < count; i += 2) varied.row(i) += 2 * of_trends.colwise().norm();
  const RowVector per_unit = inverse_variances(varied);
  RowVector changes = RowVector::Zero(inputs_);
  context.parallel_for(inputs_, [&](Index column, int) {
    const std::vector<Index> own = encoding_.coordinates_of(column);
    if (own.empty()) return;
    RowMatrix rows = centres_.topRows(count);
    for (const Index j : own) {
      std::rotate(rows.col(j).begin(), rows.col(j).begin() + 1, rows.col(j).end());
    }
    changes[column] = (scores_of(rows) - scores).colwise().squaredNorm().dot(per_unit);
  });
  for (Index k = 0; k < trends_.size(); ++k) {
    changes[trends_.column(k)] +=
        2 * static_cast<double>(count) * of_trends.row(k).cwiseAbs2().dot(per_unit);
  }
  return changes.cwiseSqrt();
}

const bool kTableIsRegistered = register_map<TableMap>("table");

}  // namespace
}  // namespace randnet
