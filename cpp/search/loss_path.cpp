#include "search/loss_path.hpp"

#include <algorithm>
#include <numeric>

#include "losses/widths.hpp"
#include "support/decompositions.hpp"

namespace randnet {
namespace {

constexpr double kRidgeStep = 3, kNuclearStep = 1.8;
constexpr int kMostIdleSteps = 4;

Matrix mean_of(const std::vector<Matrix>& all) {
  return std::accumulate(all.begin() + 1, all.end(), all.front()) / static_cast<double>(all.size());
}

class Walk {
 public:
  Walk(const Context& context, RefittedFolds& folds, const RidgeRange& range,
       const ScoresScorer& scorer)
      : context_(context),
        folds_(folds),
        range_(range),
        scorer_(scorer),
        constant_(folds.coefficients().front().bottomRows(1)) {}

  // Forgets the path so far, and goes on from its best point.
  void begin(Penalty penalty) {
    if (!path_.empty()) folds_.start_from(best_coefficients_);
    penalty_ = penalty;
    path_.clear();
    scores_.clear();
    best_ = 0;
  }

  // Returns whether this is the best alpha so far.
  bool visit(double alpha);
  // Down from `first` and then up, and between the best point and its neighbours.
  void search(double first, double step, double least);
  [[nodiscard]] const PathPoint& best() const { return path_[best_]; }
  [[nodiscard]] LossChoice choice() const;

 private:
  [[nodiscard]] PathPoint describe(double alpha, const Matrix& coefficients) const;
  [[nodiscard]] double null_error() const {
    return folds_.error_of(constant_.replicate(folds_.held().targets.rows(), 1));
  }
  // What changes of the error are measured against. On noisy targets, it is the part that a model
  // can explain.
  [[nodiscard]] double stake() const {
    return std::clamp(null_error() - best().error, 0.02 * best().error, best().error);
  }
  [[nodiscard]] std::optional<double> across_gap() const;
  void go_down(double step, double least);
  [[nodiscard]] std::optional<double> likely_better(double step) const;
  void adapt_widths();

  const Context& context_;
  RefittedFolds& folds_;
  const RidgeRange& range_;
  const ScoresScorer& scorer_;
  RowVector constant_;
  Penalty penalty_ = Penalty::ridge;
  Path path_;                      // in the order of the visits
  std::vector<RowMatrix> scores_;  // of each point, under a loss that changes with its widths
  std::size_t best_ = 0;
  std::vector<Matrix> best_coefficients_;
  RowMatrix best_scores_;
};

PathPoint Walk::describe(double alpha, const Matrix& coefficients) const {
  const Vector values =
      rough_singular_values(context_, coefficients.topRows(coefficients.rows() - 1));
  // A rough solution leaves a little in the directions that the nuclear norm would drop.
  const double faint = penalty_ == Penalty::nuclear ? 0.25 * values.mean() : 0;
  const Index rank = (values.array() > faint).count();
  return {.alpha = alpha,
          .rank = rank,
          .residual_norm = std::sqrt(2 * std::max(folds_.training_loss(context_), 0.0)),
          .nuclear_norm = values.sum(),
          .singular_values = values.head(rank)};
}

void Walk::adapt_widths() {
  const HeldOut& held = folds_.held();
  const RowVector widths =
      widths_for(folds_.loss().kind, held.targets - best_scores_, held.weights);
  if ((widths.array() / folds_.loss().widths.array()).log().abs().maxCoeff() < 0.1) return;
  folds_.set_widths(widths);
  for (std::size_t k = 0; k < scores_.size(); ++k) path_[k].error = folds_.error_of(scores_[k]);
}

bool Walk::visit(double alpha) {
  RowMatrix scores = folds_.fit(context_, penalty_, alpha);
  std::vector<Matrix> coefficients = folds_.coefficients();
  PathPoint point = describe(alpha, mean_of(coefficients));
  point.error = folds_.error_of(scores);
  if (scorer_) point.score = scorer_(scores);
  if (folds_.loss().kind == LossKind::huber) scores_.push_back(scores);
  path_.push_back(point);
  context_.report("alphas", std::ssize(path_), 0);

  if (path_.size() > 1) {
    // A weaker penalty takes more passes, so it must gain something.
    const double margin = alpha < best().alpha ? 1e-3 * stake() : 0;
    const auto merit = [](const PathPoint& of) {
      return of.score > -kInfinity ? *of.score : -kInfinity;
    };
    const bool wins = merit(point) == merit(best()) ? point.error < best().error - margin
                                                    : merit(point) > merit(best());
    if (!wins) return false;
  }
  best_ = path_.size() - 1;
  best_coefficients_ = std::move(coefficients);
  best_scores_ = std::move(scores);
  if (folds_.loss().has_widths()) adapt_widths();
  return true;
}

// Where features differ greatly in size, the error rests or rises a little once the large ones are
// fitted. This gives the ridge at which the next ones come in.
std::optional<double> Walk::across_gap() const {
  const auto& degrees = range_.degrees_of_freedom;
  double ridge = path_.back().alpha / (kRidgeStep * kRidgeStep);
  const double wanted = 1.3 * degrees(path_.back().alpha) + 0.3;
  if (penalty_ != Penalty::ridge || path_.back().error > 1.05 * best().error ||
      degrees(ridge) > wanted || degrees(range_.least) <= wanted) {
    return std::nullopt;
  }
  while (degrees(ridge) <= wanted) ridge /= kRidgeStep;
  return ridge;
}

void Walk::go_down(double step, double least) {
  // Past this share of the error without features, a weaker penalty is only harder to certify.
  const bool is_quadratic = folds_.loss().kind == LossKind::huber || folds_.loss().has_log_link();
  const double negligible = is_quadratic ? 1e-7 : 1e-3;
  double factor = step;
  for (int idle = 0; path_.back().alpha > least && best().error > negligible * null_error();) {
    const bool wins = visit(path_.back().alpha / factor);
    const double error = path_.back().error, before = path_.end()[-2].error;
    idle = wins ? 0 : idle + 1;
    // Once the training rows are separated so far, a weaker penalty only stretches the scores.
    const bool separates = path_.back().residual_norm < 2e-3 * path_.front().residual_norm;
    if (folds_.loss().is_of_classes() && separates) return;
    const bool is_steep = before - error > (factor > step ? 0.4 : 0.15) * stake();
    factor = penalty_ == Penalty::ridge && (is_steep || idle > 1) ? step * step : step;

    const double allowed = (idle > 1 || penalty_ == Penalty::nuclear ? 0.002 : 0.01) * stake();
    if (wins || (error - best().error < allowed && idle < kMostIdleSteps)) continue;
    const std::optional<double> next = across_gap();
    if (!next) return;
    factor = path_.back().alpha / *next;
    idle = 0;
  }
}

void Walk::search(double first, double step, double least) {
  visit(first);
  go_down(step, least);
  for (int steps = 0; steps < 12 && best().alpha >= first; ++steps) {
    folds_.start_from(best_coefficients_);
    if (!visit(best().alpha * step)) return;
  }
  if (const std::optional<double> between = likely_better(step)) {
    folds_.start_from(best_coefficients_);
    visit(*between);
  }
}

// The minimum of the parabola through the best point and its neighbours, if that is over half a
// step from the best point.
std::optional<double> Walk::likely_better(double step) const {
  const Path path = choice().path;
  const auto middle = std::ranges::find(path, best().alpha, &PathPoint::alpha);
  if (middle == path.begin() || middle + 1 == path.end()) return std::nullopt;
  const double up = std::log(middle[-1].alpha / middle->alpha),
               down = std::log(middle->alpha / middle[1].alpha);
  const double rise_up = (middle[-1].error - middle->error) / up,
               rise_down = (middle[1].error - middle->error) / down;
  const double shift = (up * rise_down - down * rise_up) / (2 * (rise_up + rise_down));
  const bool is_far = rise_up > 0 && rise_down > 0 && std::abs(shift) > std::log(step) / 2;
  return is_far ? std::optional(middle->alpha * std::exp(shift)) : std::nullopt;
}

LossChoice Walk::choice() const {
  LossChoice found{best().alpha, path_, mean_of(best_coefficients_), best_scores_};
  std::ranges::sort(found.path, std::greater(), &PathPoint::alpha);
  return found;
}

// The nuclear penalty that amounts to this ridge along a typical direction.
double nuclear_alpha(const PathPoint& of_ridge) {
  const Vector& values = of_ridge.singular_values;
  return of_ridge.alpha * (values.sum() > 0 ? 2 * values.squaredNorm() / values.sum() : 1);
}

}  // namespace

LossChoice choose_by_loss(const Context& context, RefittedFolds& folds, Penalty penalty,
                          const std::vector<double>& candidates, const RidgeRange& range,
                          const ScoresScorer& scorer) {
  Walk walk(context, folds, range, scorer);
  if (!candidates.empty()) {
    walk.begin(penalty);
    for (auto alpha = candidates.rbegin(); alpha != candidates.rend(); ++alpha) walk.visit(*alpha);
    return walk.choice();
  }
  walk.search(range.first, kRidgeStep, range.least);
  if (penalty == Penalty::ridge) return walk.choice();
  const double alpha = nuclear_alpha(walk.best());
  if (folds.loss().outputs == 1) {  // the two penalties then have the same solutions
    LossChoice found = walk.choice();
    found.alpha = alpha;
    for (PathPoint& point : found.path) point.alpha = nuclear_alpha(point);
    return found;
  }
  walk.begin(penalty);
  walk.search(alpha, kNuclearStep, alpha / 20);
  return walk.choice();
}

}  // namespace randnet
