#include "moments/forget.hpp"

#include <algorithm>

#include "moments/accumulate.hpp"
#include "support/text.hpp"

namespace randnet {
namespace {

// The root mean square length of a row of features.
double row_length(const Moments& moments) {
  return std::sqrt(std::abs(moments.feature_squares().sum()) / moments.weight +
                   moments.feature_mean.squaredNorm());
}

// Whether some sum of squares fell to under 1 / `most` of itself. A column that became constant is
// harmless if its rounding is small beside the others.
bool shrank(const RowVector& before, const RowVector& after, double most) {
  std::vector<double> sound;
  double largest_lost = 0;
  for (Index j = 0; j < before.size(); ++j) {
    if (after[j] * most > before[j]) {
      sound.push_back(after[j]);
    } else {
      largest_lost = std::max(largest_lost, before[j]);
    }
  }
  std::sort(sound.begin(), sound.end());
  const std::size_t size = sound.size();
  const double median = sound.empty() ? 0 : (sound[(size - 1) / 2] + sound[size / 2]) / 2;
  return largest_lost > most * median;
}

// Whether the rounding of the old sums counts in the new ones.
bool is_swamped(const Moments& before, const Moments& after, bool is_exact, bool check_targets) {
  // Held rows are not squared, and lose half as many digits.
  const double for_features = before.rows ? 1e20 : (is_exact ? 1e10 : 1e4);
  const double for_targets = std::max(for_features, 1e8);
  return shrank(before.feature_squares(), after.feature_squares(), for_features) ||
         (check_targets && shrank(before.target_squares, after.target_squares, for_targets));
}

// A class that was cancelled by other rows than its own leaves a trace in C.
void require_clean_exits(const Knowledge& known, const Remainder& rest) {
  const Matrix& cross = rest.moments.cross;
  double trace = 0;
  for (Index j = 0; j < std::min(std::ssize(known.class_names), cross.cols()); ++j) {
    if (known.tally.weights[j] > 0 && rest.tally.weights[j] == 0)
      trace += cross.col(j).squaredNorm();
  }
  require(std::sqrt(trace) <= 1e-6 * known.moments.weight * row_length(known.moments), kNotLearned);
}

// What is only rounding becomes 0.
Vector weights_left(const Knowledge& known, const Tally& taken) {
  const Vector& held = known.tally.weights;
  const Index classes = std::ssize(known.class_names);
  require(held.size() == classes + 1 && taken.weights.size() == classes + 1,
          "The classes do not match.");
  Vector left = held - taken.weights;
  const Index rows = known.tally.rows - taken.rows;
  const double one_row = rows > 0 ? std::abs(left[classes]) / static_cast<double>(rows)
                                  : taken.weights[classes] / static_cast<double>(taken.rows);
  for (Index j = 0; j <= classes; ++j) {
    // The sums may once have been far larger, and their rounding dates from then.
    const double rounding = 1e-12 * held[j] + 1e-6 * std::min(taken.weights[j], one_row);
    if (std::abs(left[j]) <= rounding) left[j] = 0;
    if (left[j] >= 0) continue;
    const char* opening = "These rows cannot be removed: ";
    throw std::invalid_argument(
        j < classes ? text(opening, "class ", known.class_names[j], " has weight ",
                           taken.weights[j], " in them, but ", held[j], " in the model.")
                    : text(opening, "they weigh ", taken.weights[j],
                           ", but the model has learned only ", held[j], "."));
  }
  return left;
}

// `rest` has all but its moments.
void subtract_moments(const Context& context, const Features& features, const Knowledge& known,
                      const Dataset& data, Remainder& rest) {
  std::optional<Dataset> all_rows;
  if (rest.sample && rest.sample->is_complete()) {
    std::vector<Index> rows;
    for (const SampleIndex::Entry& entry : rest.sample->entries) rows.push_back(entry.row);
    all_rows = known.sampled_rows->select(rows);
  }
  const auto start_afresh = [&] {
    RowMatrix weights(rest.sample->size(), 1);
    for (Index k = 0; k < weights.rows(); ++k) weights(k, 0) = rest.sample->entries[k].weight;
    all_rows->weights = Rows::dense("sample_weight", weights);
    rest.moments = accumulate(context, features, *all_rows);
  };
  // Sums that cancel, or become singular, are better made again if all rows are at hand.
  if (all_rows && 0 < all_rows->rows() && all_rows->rows() < features.width())
    return start_afresh();

  const Moments& before = known.moments;
  Moments part = accumulate_to_subtract(context, features, data, before);
  const bool is_exact = !before.rows && features.precision() == Precision::float64;
  if (rest.tally.weights.tail(1)[0] == 0) {
    if (before.rows && !rest.sample) {
      subtract(context, before, part);  // refuses rows that it does not hold
    } else if (is_exact) {
      const double distance = (before.feature_mean - part.feature_mean).norm();
      require(distance <= 1e-4 * row_length(before), kNotLearned);
    }
    rest.moments = no_moments(before.width(), before.outputs());
    return;
  }

  rest.moments = subtract(context, before, std::move(part));
  if (rest.tally.rows > 1 && is_swamped(before, rest.moments, is_exact, known.targets_have_units)) {
    if (all_rows) return start_afresh();
    rest.is_swamped = true;
  } else if (is_exact) {
    require_clean_exits(known, rest);
  }
}

Remainder forget_complete(const Context& context, const Features& features, const Knowledge& known,
                          const Dataset& data, const Tally& taken) {
  Remainder rest;
  Tally& left = rest.tally;
  left = {known.tally.rows - taken.rows, weights_left(known, taken)};
  if (known.sample != nullptr) {
    rest.sample = subtract_from_sample(context, *known.sample, data, left.weights);
  }
  subtract_moments(context, features, known, data, rest);
  // A row that was learned with a weight of 2 may leave as two rows.
  const Index held_rows = rest.moments.rows ? rest.moments.rows->size() : 0;
  left.rows = left.weights.tail(1)[0] > 0 ? std::max(left.rows, held_rows) : 0;
  return rest;
}

// The moments lose the complete rows, the list of incomplete rows the others, and the sample both.
Remainder forget_with_missing_targets(const Context& context, const Features& features,
                                      const Knowledge& known, const Dataset& data,
                                      const Tally& taken) {
  const SampleIndex no_rows{{}, kAllKeys, {kAllKeys}};
  const SampleIndex& held = known.incomplete != nullptr ? *known.incomplete : no_rows;
  std::vector<bool> lacks_target(data.rows());
  if (data.missing) {
    data.missing->for_each_entry([&](Index row, Index, double) { lacks_target[row] = true; });
  }
  std::vector<Index> complete;
  std::vector<Index> incomplete;
  for (Index row = 0; row < data.rows(); ++row) {
    (lacks_target[row] ? incomplete : complete).push_back(row);
  }

  Remainder rest;
  if (complete.empty()) {
    rest = {known.moments, known.tally};
  } else {
    const Dataset part = data.select(complete);
    const Knowledge unsampled{known.moments, known.tally,       nullptr,
                              nullptr,       known.class_names, known.targets_have_units};
    rest = forget_complete(context, features, unsampled, part,
                           {part.rows(), Vector::Constant(1, part.read_weights().sum())});
  }
  SampleIndex kept =
      subtract_from_sample(context, held, data.select(incomplete), Vector::Constant(1, kInfinity));
  if (known.sample != nullptr) {
    double weight = known.moments.weight;
    for (const SampleIndex::Entry& entry : held.entries) weight += entry.weight;
    const double left = std::max(weight - taken.weights.tail(1)[0], 0.0);
    rest.sample = subtract_from_sample(context, *known.sample, data, Vector::Constant(1, left));
  }
  const Index held_rows = kept.size() + (rest.moments.rows ? rest.moments.rows->size() : 0);
  rest.tally.rows = std::max(known.tally.rows - taken.rows, held_rows);
  if (kept.size() > 0) rest.incomplete = std::move(kept);
  return rest;
}

}  // namespace

Remainder forget(const Context& context, const Features& features, const Knowledge& known,
                 const Dataset& data, const Tally& taken) {
  require((known.sample == nullptr) == (known.sampled_rows == nullptr), "A sample needs its rows.");
  const bool lacks_targets =
      known.incomplete != nullptr || (data.missing && data.read_missing().any());
  return lacks_targets ? forget_with_missing_targets(context, features, known, data, taken)
                       : forget_complete(context, features, known, data, taken);
}

}  // namespace randnet
