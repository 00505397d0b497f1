#include "features/composite.hpp"

#include <algorithm>
#include <numeric>

namespace randnet {

Composite::Composite(const char* kind, Members members)
    : FeatureMap(Parts(kind, {})), members_(std::move(members)) {
  require(!members_.empty(), "A list of layers needs at least one.");
  for (const auto& member : members_) {
    require(member && !member->is_identity(), "Only layers can be combined.");
  }
}

// A member leaves a row unseen if the row's hash has its remainder. So the rows that no member has
// seen have one remainder under the least common multiple.
Partition Composite::partition() const {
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

const FeatureMap& Composite::as_trained() const {
  return *twin_.get([this] {
    Members trained;
    for (const auto& member : members_) trained.emplace_back(member, &member->as_trained());
    return of(std::move(trained));
  });
}

double Composite::multiply_adds() const {
  double sum = 0;
  for (const auto& map : members_) sum += map->multiply_adds();
  return sum;
}

bool Composite::calls_host() const {
  return std::ranges::any_of(members_, [](const auto& map) { return map->calls_host(); });
}

}  // namespace randnet
