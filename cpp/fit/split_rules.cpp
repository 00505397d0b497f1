#include "fit/split_rules.hpp"

#include "splits/recurrence.hpp"
#include "splits/sample_splitter.hpp"

namespace randnet {

namespace {

constexpr Index kFolds = 5;
// Leave-one-out holds the nuclear norm's directions fixed, which makes its errors optimistic when
// there are many outputs.
constexpr Index kMostOutputsLeftOut = 16;
// Past the size that is cheap to fold, a tenth of the rows is held out, or this many if that is
// more. The training part is then closer to the whole, so its factor is a better preconditioner for
// the final solve.
constexpr Index kPlentyHeldOut = 1000;
// From so many rows on, a fifth of them choose alpha about as well as all do.
constexpr Index kPlentyToChoose = 2400;
constexpr Index kEnoughHonestRows = 200;

// With missing targets, each output would have its own. Other losses have none.
bool has_leverages(const Request& request, const TrainingData& data) {
  return !data.incomplete_rows && !request.needs_passes();
}

SplitPlan given_splits(const Request& request, const TrainingData& data) {
  const Partition partition = data.map->partition();
  return {.scheme = Scheme::given,
          .splits = partition.count > 0
                        ? on_honest_rows(*data.all_rows, partition, data.given_splits)
                        : data.given_splits,
          // The user's folds may be of any size, so a search scales alpha to each. A list of alphas
          // keeps the meaning that it has in scikit-learn.
          .shares_alpha = request.search.rule == AlphaRule::search};
}

SplitPlan without_splits(Scheme scheme, Index observations) {
  return {.scheme = scheme, .observations = static_cast<double>(observations)};
}

SplitPlan one_hold_out(const Request& request, const TrainingData& data,
                       const SampleSplitter& splitter) {
  const Index size = data.gram_size();
  Index held = splitter.rows_within(data.weight / kFolds);
  if (size > request.thresholds.cheap_to_fold && !splitter.is_scarce(10)) {
    held = std::min(held, std::max(splitter.rows_within(data.weight / 10), kPlentyHeldOut));
  }
  if (held < kFewestSampledRows) return splitter.folds(kFolds);  // a few rows carry most weight

  SplitPlan plan = splitter.is_scarce(kFolds) || splitter.is_uneven()
                       ? splitter.stratified_hold_out(kFolds)
                       : splitter.hold_out(held);
  // This pays where a second eigenproblem would be most of the work, and needs small leverages.
  plan.by_leverages = splitter.allows_leave_one_out() && has_leverages(request, data) &&
                      !data.stored_rows && size > request.thresholds.cheap_to_diagonalise &&
                      2 * data.outputs <= size && 2 * size <= data.rows;
  return plan;
}

// Leave-one-out, five folds or one hold-out, by what each costs and how many rows there are.
SplitPlan cheapest_splits(const Request& request, const TrainingData& data,
                          const SampleSplitter& splitter) {
  const Index size = data.gram_size(), distinct = splitter.distinct_rows();
  const bool is_scarce = splitter.is_scarce(kFolds);
  // If nothing is chosen, the held-out rows only calibrate a slope and an offset, so fewer will do.
  const bool has_plenty = !data.sample->is_complete() ||
                          (request.chooses() ? distinct >= kPlentyToChoose : distinct >= 1000);

  const bool can_leave_out =
      splitter.allows_leave_one_out() && has_leverages(request, data) &&
      request.penalty != Penalty::rank &&
      (request.penalty != Penalty::nuclear || data.outputs <= kMostOutputsLeftOut);
  const bool search_is_spectral =
      request.chooses() && route_for_paths(size, data.outputs) == Route::eigen;
  const bool is_worth_diagonalising =
      size <= request.thresholds.cheap_to_diagonalise && (search_is_spectral || is_scarce);
  const bool diagonalises_anyway = request.search.is_per_output || request.wants_svd();
  if (can_leave_out && (is_worth_diagonalising || diagonalises_anyway || !has_plenty)) {
    return splitter.leave_one_out();
  }
  if (!has_plenty || (is_scarce && size <= request.thresholds.cheap_to_fold)) {
    return splitter.folds(kFolds);
  }
  return one_hold_out(request, data, splitter);
}

}  // namespace

SplitPlan choose_splits(const Context& context, const Request& request, const TrainingData& data) {
  if (!data.given_splits.empty()) return given_splits(request, data);
  if (data.sample == nullptr) return without_splits(Scheme::gcv, data.rows);

  const SampleIndex& sample = *data.sample;
  const bool allows_gcv = has_leverages(request, data);
  if (const auto observations = recurring_observations(sample, *data.sampled_rows, data.rows);
      observations && allows_gcv) {
    return {.scheme = Scheme::gcv, .observations = *observations};
  }

  const Partition partition = data.map->partition();
  const SampleSplitter splitter(context, sample, *data.sampled_rows, partition);
  const Index distinct = splitter.distinct_rows();
  if (!sample.is_complete() && distinct < kFewestSampledRows) {
    return without_splits(allows_gcv ? Scheme::gcv : Scheme::fixed_rule, data.rows);
  }
  if (distinct < 3 || splitter.has_lone_classes()) {
    return without_splits(Scheme::fixed_rule, sample.size());
  }
  if (request.folds) return splitter.folds(*request.folds);
  // An honest hold-out of at most a fifth of the rows can serve as a single test set.
  if (partition.count >= kFolds && distinct >= kEnoughHonestRows && !splitter.is_uneven()) {
    return splitter.hold_out(distinct);
  }
  return cheapest_splits(request, data, splitter);
}

}  // namespace randnet
