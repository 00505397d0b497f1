#include "fit/precisions.hpp"

namespace randnet {

namespace {

// Whether a given ridge is too near the rounding of 8 bits, on rows so few that the weights will be
// large. A fit at 8 bits would then only be thrown away.
bool is_barely_regularised(const Request& request, const Shape& shape, double weight) {
  return request.penalty != Penalty::nuclear && request.search.rule == AlphaRule::candidates &&
         request.search.candidates.back() < 5e-4 * weight && shape.width <= shape.rows &&
         shape.rows < 2 * shape.width;
}

}  // namespace

std::vector<Precision> precisions_to_try(const Request& request, const Shape& shape,
                                         const FeatureMap& map, const ColumnStatistics& inputs,
                                         bool has_equal_weights) {
  if (request.precision) return {*request.precision};
  const auto rows = static_cast<double>(shape.rows);
  const double of_gram = static_cast<double>(shape.width) * static_cast<double>(shape.gram_size());
  const bool is_small = rows * (of_gram + 2 * map.multiply_adds()) < request.thresholds.large_job;
  const double mean_weight = inputs.weight / rows;
  const bool suits_floats = map.suits_floats(inputs) && 1e-12 < mean_weight && mean_weight < 1e12;
  const bool is_dual = shape.rows < shape.width;
  const bool is_diverse = map.is_diverse(inputs, shape.gram_size());
  if (is_small || request.wants_svd() || request.is_unpenalised() || !suits_floats ||
      (is_dual && !is_diverse)) {
    return {Precision::float64};
  }

  // Only bounded features round the same way every time, which subtracting sums relies on. The dual
  // subtracts none, since it holds its rows.
  const bool can_round =
      is_dual ? map.is_bounded() || map.is_identity() : map.is_bounded() && has_equal_weights;
  std::vector<Precision> found;
  if (can_round && beats_floats(Bits::eight) && is_diverse &&
      !is_barely_regularised(request, shape, inputs.weight)) {
    found.push_back(Precision::int8);
  }
  found.push_back(can_round && beats_floats(Bits::sixteen) ? Precision::int16 : Precision::float32);
  found.push_back(Precision::float64);
  return found;
}

Precision stream_precision(const Request& request, const Shape& shape, const FeatureMap& map,
                           const ColumnStatistics& inputs, bool has_equal_weights) {
  if (request.precision) return *request.precision;
  if (shape.rows < shape.width) return Precision::float64;
  const auto found = precisions_to_try(request, shape, map, inputs, has_equal_weights);
  return found[found.front() == Precision::int8 ? 1 : 0];
}

}  // namespace randnet
