#include "validation/held_out.hpp"

#include <algorithm>
#include <cmath>

#include "readout/predict.hpp"

namespace randnet {

void HeldOut::reweight(const Vector& importance_weights) {
  if (importance_weights.size() == 0) return;
  weights.array() *= importance_weights.array();
  distinct_rows = std::llround(static_cast<double>(distinct_rows) * importance_weights.mean());
}

HeldOut unscored_hold_out(const Context& context, const ValidationSet& set,
                          std::vector<Index> rows) {
  const Dataset data = set.data.select(rows);
  std::vector<std::uint64_t> keys = row_keys(context, data);
  std::ranges::sort(keys);
  HeldOut held{RowMatrix(data.rows(), data.targets.cols()), data.read_targets(),
               data.read_weights(), std::ranges::unique(keys).begin() - keys.begin()};
  if (data.missing) held.missing = data.read_missing();
  if (set.plan.importance_weights.size() > 0) held.reweight(set.plan.importance_weights(rows));
  held.rows = std::move(rows);
  return held;
}

HeldOut score_rows(const Context& context, const System& trained, const System& whole,
                   const Matrix& weights, const ValidationSet& set, std::vector<Index> rows) {
  const Matrix shift = multiply(context, trained.feature_origin(), weights);
  const RowVector intercept = whole.target_origin() - shift;
  HeldOut held = unscored_hold_out(context, set, std::move(rows));
  predict(context, set.features.for_moments(), set.data.inputs.select(held.rows),
          {weights, Matrix(), intercept}, held.scores);
  return held;
}

HeldOut joined(const std::vector<HeldOut>& parts) {
  HeldOut all;
  for (const HeldOut& part : parts) {
    all.rows.insert(all.rows.end(), part.rows.begin(), part.rows.end());
    all.distinct_rows += part.distinct_rows;
  }
  const auto stack = [&]<class Block>(Block HeldOut::* member) {
    (all.*member).resize(std::ssize(all.rows), (parts.front().*member).cols());
    for (Index first = 0; const HeldOut& part : parts) {
      (all.*member).middleRows(first, (part.*member).rows()) = part.*member;
      first += std::ssize(part.rows);
    }
  };
  stack(&HeldOut::scores);
  stack(&HeldOut::targets);
  stack(&HeldOut::missing);
  stack(&HeldOut::weights);
  return all;
}

RowMatrix features_of_rows(const Context& context, const Features& features, const Dataset& data,
                           const std::vector<Index>& rows) {
  std::vector<Index> order = evenly_thinned(std::ssize(rows), std::ssize(rows));
  std::ranges::sort(order, {}, [&](Index k) { return rows[k]; });
  RowMatrix found(rows.size(), features.width());
  found(order, Eigen::placeholders::all) =
      features_for_moments(context, features, data.select(picked(rows, order)));
  return found;
}

}  // namespace randnet
