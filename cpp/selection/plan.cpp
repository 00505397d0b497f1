#include "selection/plan.hpp"

#include <algorithm>

#include "selection/recurrence.hpp"
#include "solver/gaps.hpp"
#include "support/text.hpp"

namespace randnet {
namespace {

// LAPACK counts its workspace in 32 bits: 2 k^2 numbers for eigenvectors, 4 k^2 for an SVD.
constexpr Index kLargestEigenproblem = 32'000;
constexpr Index kLargestSvd = 23'000;

constexpr Index kFolds = 5;
// Leave-one-out holds the nuclear norm's directions fixed, which flatters it when there are many.
constexpr Index kMostOutputsLeftOut = 16;
// Past the size that is cheap to fold, a tenth of the rows is held out, or this many if that is
// more. The rest is then more like the whole, so its factor takes them back in fewer steps.
constexpr Index kPlentyHeldOut = 1000;
constexpr Index kEnoughReserved = 200;

}  // namespace

Route Plan::route() const {
  const SolverOptions& options = request_.options;
  const bool by_svd = options.method == Method::svd ||
                      (options.method == Method::automatic && options.penalty == Penalty::none);
  if (by_svd) return Route::svd;
  const bool needs_eigenbasis = request_.is_per_output || request_.has_gaps;
  return needs_eigenbasis ? Route::eigen : route_for_paths(dimension(), outputs_);
}

void Plan::require_feasible() const {
  const Index largest = route() == Route::svd ? kLargestSvd : kLargestEigenproblem;
  if (route() == Route::subspace || dimension() <= largest) return;
  throw std::invalid_argument(text(
      "These settings need a full decomposition of size ", dimension(), ", but LAPACK's limit is ",
      largest, ". Use fewer hidden units (n_hidden), or penalty='ridge' with a fixed alpha."));
}

// `copies` counts the folds and the whole.
double Plan::bytes(Route route, Index copies, Index outputs) const {
  const auto side = static_cast<double>(dimension());
  const auto width = static_cast<double>(width_);
  const auto count = static_cast<double>(copies);
  const bool is_dual = rows_ < width_;
  const double square = 8 * side * side;
  const double triangle = square / 2;
  const double moments = is_dual ? 8 * side * width : triangle;
  // Each fold also holds its test moments.
  const double held = (2 * count - 1) * moments + (is_dual ? count * triangle : 0);
  double work = count * triangle;
  if (route == Route::eigen) work = (2 + count) * square;
  if (route == Route::svd) work = 24 * side * width + 5 * square;
  // C, its copies in the eigenbasis and in each fold, W and the residual.
  return held + work + 24 * (count + 1) * width * static_cast<double>(outputs);
}

Index Plan::expected_folds(Index splits) const {
  return splits == 0 && request_.validates() ? std::min(request_.folds.value_or(1), rows_) : splits;
}

double Plan::bytes_to_fit(Index splits) const {
  const Index folds = expected_folds(splits);
  return bytes(route(), 1 + (folds > kMostKeptFolds && !request_.has_gaps ? 1 : folds), outputs_);
}

// Each fold holds their features, about ten numbers for each of their targets, and maybe factors.
double Plan::bytes_around_gaps(Index rows, Index splits) const {
  if (rows == 0) return 0;
  const auto side = static_cast<double>(dimension()), outputs = static_cast<double>(outputs_);
  const double factors = outputs * side * side / 2;
  return 8 * static_cast<double>(1 + expected_folds(splits)) *
         (static_cast<double>(rows) * (side + 10 * outputs) +
          (factors > kMostGapFactors ? 0 : factors));
}

double Plan::bytes_to_add() const { return bytes(Route::subspace, 2, 1); }

// Whether a given ridge is too near the rounding of 8 bits, on rows so few that the weights will be
// large. A fit at 8 bits would then only be thrown away.
bool Plan::is_barely_regularised(double weight) const {
  return request_.options.penalty != Penalty::nuclear && request_.rule == AlphaRule::candidates &&
         request_.candidates.back() < 5e-4 * weight && width_ <= rows_ && rows_ < 2 * width_;
}

std::vector<Precision> Plan::precisions(const FeatureMap& map, const ColumnStatistics& inputs,
                                        bool has_equal_weights) const {
  if (request_.precision) return {*request_.precision};
  const auto rows = static_cast<double>(rows_);
  const double operations = rows * (static_cast<double>(width_) * static_cast<double>(dimension()) +
                                    2 * map.multiply_adds());
  const double mean_weight = inputs.weight / rows;
  const bool suits_floats = map.suits_floats(inputs) && 1e-12 < mean_weight && mean_weight < 1e12;
  const bool is_dual = rows_ < width_;
  const bool is_diverse = map.is_diverse(inputs, dimension());
  if (operations < request_.thresholds.large_job || route() == Route::svd ||
      request_.is_unpenalised() || !suits_floats || (is_dual && !is_diverse)) {
    return {Precision::float64};
  }

  // Only bounded features round the same way every time, which subtracting sums relies on. The dual
  // holds its rows instead.
  const bool bounded = map.bounds().columns == width_;
  const bool can_round = is_dual ? bounded || map.is_identity() : bounded && has_equal_weights;
  std::vector<Precision> found;
  if (can_round && beats_floats(Bits::eight) && is_diverse &&
      !is_barely_regularised(inputs.weight)) {
    found.push_back(Precision::int8);
  }
  found.push_back(can_round && beats_floats(Bits::sixteen) ? Precision::int16 : Precision::float32);
  found.push_back(Precision::float64);
  return found;
}

Precision Plan::stream_precision(const FeatureMap& map, const ColumnStatistics& inputs,
                                 bool has_equal_weights) const {
  if (request_.precision) return *request_.precision;
  if (rows_ < width_) return Precision::float64;
  const std::vector<Precision> found = precisions(map, inputs, has_equal_weights);
  return found[found.front() == Precision::int8 ? 1 : 0];
}

Validation Plan::validation(const Context& context, const FeatureMap& map, const Moments& moments,
                            const SampleIndex& sample, const Dataset& data) const {
  // Around gaps only folds will do: each output has leverages of its own.
  const bool has_gaps = request_.has_gaps;
  if (const auto observations = recurring_observations(sample, data, rows_);
      observations && !has_gaps) {
    return {Scheme::gcv, {}, {}, *observations};
  }
  const SampleSplitter splitter(context, sample, data, map.reserves_one_in());
  const Index distinct = splitter.distinct_rows();
  if (!sample.is_complete() && distinct < kFewestSampledRows) {
    return {has_gaps ? Scheme::fixed_rule : Scheme::gcv, {}, {}, static_cast<double>(rows_)};
  }
  if (distinct < 3 || splitter.has_lone_classes()) {
    return {Scheme::fixed_rule, {}, {}, static_cast<double>(sample.size())};
  }
  if (request_.folds) return splitter.folds(*request_.folds);
  // So small a share of the rows can go out all at once.
  if (map.reserves_one_in() >= kFolds && distinct >= kEnoughReserved && !splitter.is_uneven()) {
    return splitter.hold_out(distinct);
  }

  const Thresholds& limits = request_.thresholds;
  const Penalty penalty = request_.options.penalty;
  // Sums stay sums when rows are forgotten, so this may exceed dimension().
  const Index side = moments.rows ? moments.rows->size() : width_;
  const bool can_leave_out = splitter.allows_leave_one_out() && !has_gaps &&
                             penalty != Penalty::rank &&
                             (penalty != Penalty::nuclear || outputs_ <= kMostOutputsLeftOut);
  const bool scarce = splitter.is_scarce(kFolds);
  // If nothing is chosen, the rows serve only a slope and an offset, which need few.
  const bool plenty = !sample.is_complete() ||
                      (request_.chooses() ? distinct >= 4000 || side > 2500 : distinct >= 1000);
  const bool worth_diagonalising =
      side <= limits.cheap_to_diagonalise && (request_.chooses() || scarce);
  if (can_leave_out &&
      (worth_diagonalising || !plenty || request_.is_per_output || route() == Route::svd)) {
    return splitter.leave_one_out();
  }
  if (!plenty || (scarce && side <= limits.cheap_to_fold)) return splitter.folds(kFolds);

  Index held = splitter.rows_within(moments.weight / kFolds);
  if (side > limits.cheap_to_fold && !splitter.is_scarce(10)) {
    held = std::min(held, std::max(splitter.rows_within(moments.weight / 10), kPlentyHeldOut));
  }
  if (held < kFewestSampledRows) return splitter.folds(kFolds);  // a few carry most of the weight
  Validation found = scarce || splitter.is_uneven() ? splitter.stratified_hold_out(kFolds)
                                                    : splitter.hold_out(held);
  // It pays where a second eigenproblem would be most of the work, and needs small leverages.
  found.goes_singly = splitter.allows_leave_one_out() && !has_gaps && !moments.rows &&
                      side > limits.cheap_to_diagonalise && 2 * outputs_ <= side &&
                      2 * side <= rows_;
  return found;
}

}  // namespace randnet
