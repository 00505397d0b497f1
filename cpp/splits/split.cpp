#include "splits/split.hpp"

#include <algorithm>

namespace randnet {

std::vector<Index> honest_rows(const Dataset& rows, Partition partition) {
  std::vector<Index> honest;
  if (partition.count == 0) return honest;
  for (Index row = 0; const Index part : parts_of_rows(rows.inputs, partition)) {
    if (part == 0) honest.push_back(row);
    ++row;
  }
  return honest;
}

std::vector<Split> on_honest_rows(const Dataset& rows, Partition partition,
                                  const std::vector<Split>& splits) {
  const std::vector<Index> parts = parts_of_rows(rows.inputs, partition);
  std::vector<Split> kept;
  for (Split split : splits) {
    if (!split.train) {  // the test rows that are dropped must not join the training rows
      split.train.emplace();
      for (Index row = 0; row < rows.rows(); ++row) {
        if (!std::ranges::binary_search(split.test, row)) split.train->push_back(row);
      }
    }
    std::erase_if(split.test, [&](Index row) { return parts.at(row) != 0; });
    if (!split.test.empty()) kept.push_back(std::move(split));
  }
  return kept.empty() ? splits : kept;
}

std::vector<Index> evenly_thinned(Index count, Index most) {
  std::vector<Index> places(std::min(count, most));
  for (Index k = 0; k < std::ssize(places); ++k) places[k] = k * count / std::ssize(places);
  return places;
}

std::vector<Index> evenly_thinned(const std::vector<Index>& rows, Index most) {
  return picked(rows, evenly_thinned(std::ssize(rows), most));
}

std::vector<Index> picked(const std::vector<Index>& rows, const std::vector<Index>& places) {
  std::vector<Index> found(places.size());
  std::ranges::transform(places, found.begin(), [&](Index place) { return rows[place]; });
  return found;
}

}  // namespace randnet
