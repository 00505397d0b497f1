#include "fit/precisions.hpp"

#include "moments/accumulate.hpp"

namespace randnet {

namespace {

// Whether a given ridge is too near the rounding of 8 bits, on rows so few that the weights will be
// large. A fit at 8 bits would then only be thrown away.
bool is_barely_regularised(const Request& request, const Shape& shape, double weight) {
  return request.penalty != Penalty::nuclear && request.search.rule == AlphaRule::candidates &&
         request.search.candidates.back() < 5e-4 * weight && shape.width <= shape.rows &&
         shape.rows < 2 * shape.width;
}

bool is_small(const Request& request, const Shape& shape, const FeatureMap& map) {
  const auto products = static_cast<double>(shape.gram_size() + 2 * shape.outputs);
  const double of_row = static_cast<double>(shape.width) * products + 2 * map.multiply_adds();
  return static_cast<double>(shape.rows) * of_row < request.thresholds.large_job;
}

// Given features and a direct link can fit a target exactly, and any rounding then shows.
bool may_fit_exactly(const FeatureMap& map) {
  return map.is_identity() || std::ranges::any_of(map.blocks(), &Block::may_dominate);
}

// A direct link has four times the step of bounded units. Past a sixteenth of the features it makes
// most of the rounding, and a fit at 8 bits is then usually thrown away.
bool has_wide_link(const FeatureMap& map) {
  return std::ranges::any_of(map.blocks(), [&](const Block& block) {
    return block.may_dominate && 16 * block.width > map.width();
  });
}

// At these limits, rounding adds at most half a percent to the variance of the faintest feature.
bool suits_row_steps(Precision precision, const FeatureMap& map, const RowFacts& facts) {
  return map.dynamic_range(facts.inputs) <= (precision == Precision::int8 ? 8 : 128);
}

// A hold-out leaves the sums at the sample's weights, which differ from the rows' own where they
// have faded or rows have copies. Such a row rounds differently, which only many rows outweigh.
bool folds_weights(const Shape& shape, const FeatureMap& map, const RowFacts& facts) {
  return facts.distinct_weights > kMostGroupedWeights && !facts.is_fading &&
         facts.distinct_rows >= 4 * static_cast<double>(shape.width) &&
         std::ranges::none_of(map.blocks(), &Block::is_exact);
}

Steps steps_for(Precision precision, const Shape& shape, const FeatureMap& map,
                const RowFacts& facts) {
  // Given features stay as they are for as long as they are held.
  const bool is_held = map.is_identity() && shape.rows < shape.width;
  if (is_held || !suits_row_steps(precision, map, facts)) return Steps::by_block;
  if (folds_weights(shape, map, facts)) return Steps::by_row_and_weight;
  return map.is_bounded() ? Steps::by_block : Steps::by_row;
}

// Subtracting sums relies on a row rounding the same way every time. The dual subtracts none, since
// it holds its rows.
bool can_round(Precision precision, const Shape& shape, const FeatureMap& map,
               const RowFacts& facts) {
  if (!beats_floats(bits_of(precision))) return false;
  if (shape.rows < shape.width) return map.is_bounded() || map.is_identity();
  // With so many outputs, integers would speed up only a small part of the work.
  if (may_fit_exactly(map) && (facts.is_stream || shape.outputs > shape.width)) return false;
  const bool is_grouped = facts.distinct_weights <= kMostGroupedWeights && !facts.is_fading;
  return suits_row_steps(precision, map, facts) && (is_grouped || folds_weights(shape, map, facts));
}

std::vector<Precision> automatic_precisions(const Request& request, const Shape& shape,
                                            const FeatureMap& map, const RowFacts& facts) {
  const ColumnStatistics& inputs = facts.inputs;
  const double mean_weight = inputs.weight / static_cast<double>(shape.rows);
  const bool suits_floats = map.suits_floats(inputs) && 1e-12 < mean_weight && mean_weight < 1e12;
  const bool is_dual = shape.rows < shape.width;
  const bool is_diverse = map.is_diverse(inputs, shape.gram_size());
  if (is_small(request, shape, map) || request.wants_svd() || request.is_unpenalised() ||
      !suits_floats || map.calls_host() || (is_dual && (facts.is_stream || !is_diverse))) {
    return {Precision::float64};
  }

  std::vector<Precision> found;
  if (can_round(Precision::int8, shape, map, facts) && is_diverse && !facts.is_stream &&
      !is_barely_regularised(request, shape, inputs.weight) && !has_wide_link(map)) {
    found.push_back(Precision::int8);
  }
  found.push_back(can_round(Precision::int16, shape, map, facts) ? Precision::int16
                                                                 : Precision::float32);
  if (!facts.is_stream) found.push_back(Precision::float64);
  return found;
}

}  // namespace

Ladder precisions_to_try(const Request& request, const Shape& shape, const FeatureMap& map,
                         const RowFacts& facts) {
  std::vector<Precision> found = request.precision
                                     ? std::vector{*request.precision}
                                     : automatic_precisions(request, shape, map, facts);
  const Steps steps = steps_for(found.front(), shape, map, facts);
  return {std::move(found), steps};
}

bool outgrows_float64(const Request& request, const Shape& before, const Shape& after,
                      const FeatureMap& map) {
  const auto is_large = [&](const Shape& shape) {
    return shape.rows >= shape.width && !is_small(request, shape, map);
  };
  return !request.precision && !is_large(before) && is_large(after);
}

// Diverse units cannot fit a target so closely that 12 bits would show.
std::optional<Features> faster_for_stream(const Request& request, const Shape& shape,
                                          std::shared_ptr<const FeatureMap> map,
                                          const RowFacts& facts) {
  if (may_fit_exactly(*map) || !map->is_diverse(facts.inputs, shape.width)) return std::nullopt;
  const Ladder ladder = precisions_to_try(request, shape, *map, facts);
  if (ladder.precisions.front() == Precision::float64) return std::nullopt;
  return Features(std::move(map), ladder.precisions.front(), ladder.steps);
}

}  // namespace randnet
