#include "features/table/level_sums.hpp"

#include <bit>
#include <unordered_map>

#include "support/random.hpp"

namespace randnet {
namespace {

class LevelTable {
 public:
  explicit LevelTable(Index width) : width_(width) {}

  Eigen::Map<RowVector> operator[](double cell) {
    const auto [place, is_new] = places_.try_emplace(cell + 0.0, std::ssize(values_));
    if (is_new) {
      values_.resize(values_.size() + width_);
      values_[place->second] = place->first;
    }
    return {&values_[place->second], width_};
  }

  [[nodiscard]] LevelSums sorted() const {
    std::vector<std::pair<double, Index>> levels(places_.begin(), places_.end());
    std::ranges::sort(levels);
    LevelSums sums(levels.size(), width_);
    for (Index k = 0; k < sums.rows(); ++k) {
      sums.row(k) = RowVector::Map(&values_[levels[k].second], width_);
    }
    return sums;
  }

 private:
  Index width_;
  std::unordered_map<double, Index> places_;
  std::vector<double> values_;
};

bool is_taken(double cell, const Vector& sampled, double rate) {
  const auto chance = static_cast<double>(mix(std::bit_cast<std::uint64_t>(cell + 0.0))) * 0x1p-64;
  return chance <= rate || std::binary_search(sampled.begin(), sampled.end(), cell);
}

}  // namespace

std::vector<LevelSums> sum_levels(const Context& context, const Dataset& data,
                                  const LevelQuery& query) {
  const Index count = std::ssize(query.columns), outputs = query.targets.offset.size();
  require(std::ssize(query.sampled) == count && std::ssize(query.rates) == count &&
              std::ranges::all_of(query.columns,
                                  [&](Index j) { return 0 <= j && j < data.inputs.cols(); }),
          "The levels do not match the table.");
  std::vector<LevelTable> tables(count, LevelTable(kFirstLevelSum + kTableParts * (outputs + 1)));
  const Index step = rows_per_read(data.inputs.cols(), 4096);
  for (Index first = 0; first < data.rows(); first += step) {
    const Dataset block = data.slice(first, step);
    const RowMatrix cells = block.inputs.read(), targets = query.targets.of(block.targets);
    const Vector weights = block.read_weights() / query.unit_weight;
    const auto parts = parts_of_rows(Rows::dense("X", cells), {kTableParts, query.turn});
    context.parallel_for(count, [&](Index k, int) {
      for (Index i = 0; i < cells.rows(); ++i) {
        const double cell = cells(i, query.columns[k]);
        if (!is_taken(cell, query.sampled[k], query.rates[k])) continue;
        auto level = tables[k][cell];
        const Index own = kFirstLevelSum + parts[i] * (outputs + 1);
        level[1] += 1;
        level.segment(own, outputs) += weights[i] * targets.row(i);
        level[own + outputs] += weights[i];
      }
    });
  }
  std::vector<LevelSums> found(count);
  std::ranges::transform(tables, found.begin(), &LevelTable::sorted);
  return found;
}

LevelSums add_level_sums(const LevelSums& a, const LevelSums& b) {
  require(a.cols() == b.cols() && a.cols() > 1, "The levels' sums are of different targets.");
  LevelTable table(a.cols());
  for (const LevelSums* side : {&a, &b}) {
    for (const auto row : side->rowwise())
      table[row[0]].tail(a.cols() - 1) += row.tail(a.cols() - 1);
  }
  return table.sorted();
}

}  // namespace randnet
