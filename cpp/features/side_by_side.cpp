#include "features/side_by_side.hpp"

#include <algorithm>

namespace randnet {

namespace {

// The arithmetic that a member uses when the whole map uses `whole`.
Arithmetic arithmetic_of(const FeatureMap& member, Arithmetic whole) {
  if (whole != Arithmetic::sixteen_bits) return whole;
  return member.arithmetic(Precision::int16, Purpose::prediction);
}

}  // namespace

SideBySide::SideBySide(Members given) : Composite("side by side", std::move(given)) {
  for (const auto& member : members()) width_ += member->width();
}

template <class T, class Visit>
void SideBySide::for_each_member(RowBlock<T> out, const Visit& visit) const {
  for (Index first = 0; const auto& member : members()) {
    visit(*member, out.middleCols(first, member->width()));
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
  for (Index first = 0; const auto& member : members()) {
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
  return std::ranges::all_of(members(), [&](const auto& map) { return map->takes(columns); });
}

bool SideBySide::has_local_units() const {
  return std::ranges::any_of(members(), [](const auto& map) { return map->has_local_units(); });
}

// No member projects in 8 bits, so that the rounding of the whole is known without measuring it.
Arithmetic SideBySide::arithmetic(Precision precision, Purpose purpose) const {
  const bool has_integers = std::ranges::any_of(members(), [&](const auto& map) {
    return map->arithmetic(precision, Purpose::prediction) == Arithmetic::sixteen_bits;
  });
  return has_integers ? Arithmetic::sixteen_bits : FeatureMap::arithmetic(precision, purpose);
}

Index SideBySide::rows_at_once(const Rows& x, Arithmetic arithmetic) const {
  Index most = 0;
  for (const auto& map : members()) {
    most = std::max(most, map->rows_at_once(x, arithmetic_of(*map, arithmetic)));
  }
  return most;
}

bool SideBySide::suits_floats(const ColumnStatistics& inputs) const {
  return std::ranges::all_of(members(), [&](const auto& map) { return map->suits_floats(inputs); });
}

bool SideBySide::is_diverse(const ColumnStatistics& inputs, Index dimension) const {
  return std::ranges::all_of(members(),
                             [&](const auto& map) { return map->is_diverse(inputs, dimension); });
}

double SideBySide::dynamic_range(const ColumnStatistics& inputs) const {
  double most = 1;
  for (const auto& map : members()) most = std::max(most, map->dynamic_range(inputs));
  return most;
}

}  // namespace randnet
