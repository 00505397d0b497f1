#include "features/side_by_side.hpp"

#include <algorithm>
#include <numeric>

namespace randnet {

namespace {

// The arithmetic that a member uses when the whole map uses `whole`.
Arithmetic arithmetic_of(const FeatureMap& member, Arithmetic whole) {
  if (whole != Arithmetic::sixteen_bits) return whole;
  return member.arithmetic(Precision::int16, Purpose::prediction);
}

}  // namespace

SideBySide::SideBySide(Members members, bool as_trained)
    : FeatureMap(Parts("side by side", {})), members_(std::move(members)), as_trained_(as_trained) {
  require(!members_.empty(), "A list of layers needs at least one.");
  for (const auto& member : members_) {
    require(member && !member->is_identity(), "Only layers can stand side by side.");
    width_ += member->width();
  }
}

template <class T, class Visit>
void SideBySide::for_each_member(RowBlock<T> out, const Visit& visit) const {
  for (Index first = 0; const auto& member : members_) {
    visit(as_trained_ ? member->as_trained() : *member, out.middleCols(first, member->width()));
    first += member->width();
  }
}

void SideBySide::fill(const Rows& x, RowBlock<double> out) const {
  for_each_member<double>(out,
                          [&](const FeatureMap& map, RowBlock<double> own) { map.fill(x, own); });
}

void SideBySide::fill_single(const Rows& x, Arithmetic arithmetic, RowBlock<float> out) const {
  for_each_member<float>(out, [&](const FeatureMap& map, RowBlock<float> own) {
    map.fill_single(x, arithmetic_of(map, arithmetic), own);
  });
}

std::vector<Block> SideBySide::make_blocks() const {
  std::vector<Block> all;
  for (Index first = 0; const auto& member : members_) {
    const Index first_layer = all.empty() ? 0 : all.back().layer + 1;
    for (Block block : member->blocks()) {
      block.first += first;
      block.layer += first_layer;
      all.push_back(std::move(block));
    }
    first += member->width();
  }
  return all;
}

bool SideBySide::takes(Index columns) const {
  return std::ranges::all_of(members_, [&](const auto& map) { return map->takes(columns); });
}

// A member leaves a row unseen if the row's hash has its remainder. So the rows that no member has
// seen have one remainder under the least common multiple.
Partition SideBySide::partition() const {
  Index count = 1;
  for (const auto& map : members_)
    count = std::lcm(count, std::max(map->partition().count, Index{1}));
  if (count == 1) return {};
  for (Index turn = 0; turn < count; ++turn) {
    const auto reserves = [&](const auto& map) {
      const Partition own = map->partition();
      return own.count == 0 || (turn - own.turn) % own.count == 0;
    };
    if (std::ranges::all_of(members_, reserves)) return {count, turn};
  }
  throw std::invalid_argument(
      "These layers have between them seen the targets of all rows, so none could choose alpha. If "
      "they are the draws of one model, set n_estimators to their number.");
}

const FeatureMap& SideBySide::as_trained() const {
  return *twin_.get([this] { return std::make_unique<SideBySide>(members_, true); });
}

bool SideBySide::has_local_units() const {
  return std::ranges::any_of(members_, [](const auto& map) { return map->has_local_units(); });
}

// No member projects in 8 bits, so that the rounding of the whole is known without measuring it.
Arithmetic SideBySide::arithmetic(Precision precision, Purpose purpose) const {
  const bool has_integers = std::ranges::any_of(members_, [&](const auto& map) {
    return map->arithmetic(precision, Purpose::prediction) == Arithmetic::sixteen_bits;
  });
  return has_integers ? Arithmetic::sixteen_bits : FeatureMap::arithmetic(precision, purpose);
}

Index SideBySide::rows_at_once(const Rows& x, Arithmetic arithmetic) const {
  Index most = 0;
  for (const auto& map : members_) {
    most = std::max(most, map->rows_at_once(x, arithmetic_of(*map, arithmetic)));
  }
  return most;
}

double SideBySide::multiply_adds() const {
  double sum = 0;
  for (const auto& map : members_) sum += map->multiply_adds();
  return sum;
}

bool SideBySide::suits_floats(const ColumnStatistics& inputs) const {
  return std::ranges::all_of(members_, [&](const auto& map) { return map->suits_floats(inputs); });
}

bool SideBySide::is_diverse(const ColumnStatistics& inputs, Index dimension) const {
  return std::ranges::all_of(members_,
                             [&](const auto& map) { return map->is_diverse(inputs, dimension); });
}

double SideBySide::dynamic_range(const ColumnStatistics& inputs) const {
  double most = 1;
  for (const auto& map : members_) most = std::max(most, map->dynamic_range(inputs));
  return most;
}

}  // namespace randnet
