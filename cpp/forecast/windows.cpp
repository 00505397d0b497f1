#include "forecast/windows.hpp"

#include "forecast/effects.hpp"
#include "forecast/smoothing.hpp"
#include "forecast/window.hpp"

namespace randnet::forecast {
namespace {

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr Index kWindowsInTask = 64, kSummaries = 8;
constexpr double kLargestInput = 6;

Index lag_of_changes(const WindowPlan& plan, const Window& window) {
  const bool has_cycles = !plan.seasons.empty() && window.past.size() >= 4 * plan.seasons[0];
  return has_cycles ? plan.seasons[0] : 1;
}

// The parts of a window. The first two go on through the horizon.
struct Decomposition {
  Decomposition(const Context& context, const WindowPlan& plan, const Window& window,
                const std::vector<Index>& known);

  Eigen::ArrayXd effects, seasonal, left;
  Levels levels;
  double level, seen;
  double size;   // of the values, which is 1 for logarithms
  double scale;  // the mean error of the level, a step ahead and mostly of late
};

double mean_error(const Eigen::ArrayXd& left, const Eigen::ArrayXd& path, Index horizon) {
  const double fading = 1 - 1 / std::max(1.5 * static_cast<double>(horizon), 24.0);
  double recent = 0, weight = 0, all = 0, count = 0;
  for (Index t = 1; t < left.size(); ++t) {
    const double error = std::abs(left[t] - path[t - 1]);
    if (std::isnan(error)) continue;
    recent = fading * recent + error;
    weight = fading * weight + 1;
    all += error;
    ++count;
  }
  return count == 0 ? 0 : (0.9 * recent / weight + 0.1 * all / count) * (1 + 2 / count);
}

Decomposition::Decomposition(const Context& context, const WindowPlan& plan, const Window& window,
                             const std::vector<Index>& known)
    : effects(Eigen::ArrayXd::Zero(window.past.size() + plan.horizon)), seasonal(effects) {
  const Index steps = window.past.size();
  if (!known.empty()) {
    const Changes changes(window.past, window.covariates, lag_of_changes(plan, window));
    const Vector slopes = changes.coefficients(context, plan.pooled, known);
    for (Index k = 0; const Index column : known)
      effects += slopes[k++] * window.covariates.col(column).array();
    effects -= effects.head(steps).mean();
  }
  left = window.past - effects.head(steps);
  for (const Index season : plan.seasons) {
    const Eigen::ArrayXd part = seasonal_part(left, season, plan.horizon);
    left -= part.head(steps);
    seasonal += part;
  }
  levels = smoothed_levels(left);
  level = levels.path[steps - 1];
  seen = static_cast<double>(left.isFinite().count());
  size = window.is_logarithmic() ? 1 : mean_of_seen(window.past.abs());
  scale = mean_error(left, levels.path, plan.horizon);
  if (seen < 4) scale = std::max(scale, 0.5 * size / seen);  // too few to show their errors
}

// The rise of a line through the last `count` values, over about one horizon.
double rise_of(const Eigen::ArrayXd& values, Index count, Index horizon) {
  count = std::min(count, values.size());
  if (count < 3) return 0;
  const Eigen::ArrayXd times = Eigen::ArrayXd::LinSpaced(count, -1, 1);
  const double share =
      static_cast<double>(horizon) / static_cast<double>(std::max(count, 2 * horizon));
  return 2 * share * (times * values.tail(count)).sum() / times.square().sum();
}

// Saved networks were trained on these, so they must never change.
Eigen::ArrayXd inputs_of(const WindowPlan& plan, const Window& window, const Decomposition& parts) {
  const Index steps = window.past.size(), horizon = plan.horizon;
  Eigen::ArrayXd inputs(plan.inputs());
  Index filled = 0;
  const auto put = [&](const Eigen::ArrayXd& values) {
    inputs.segment(filled, values.size()) = values;
    filled += values.size();
  };
  // The latest first. A short window repeats its first step.
  const auto put_lags = [&](const Eigen::ArrayXd& values, Index count) {
    for (Index k = 0; k < count; ++k) inputs[filled++] = values[std::max<Index>(steps - 1 - k, 0)];
  };
  const double scale = parts.scale;
  const Eigen::ArrayXd left =
      (parts.left.isFinite().select(parts.left, parts.levels.path) - parts.level) / scale;
  const double amplitude = parts.seasonal.tail(horizon).abs().mean() / scale;
  const double height =
      window.is_logarithmic() ? (parts.level - std::log(window.shift)) / scale : kLargestInput;
  put_lags(left, plan.lags());
  put((parts.levels.last - parts.level) / scale);
  put(parts.seasonal.tail(horizon) / (scale * (1 + amplitude / 2)));
  put(Eigen::Array<double, kSummaries, 1>{
      rise_of(left, steps, horizon), rise_of(left, 3 * horizon, horizon), 3 * window.share_of_zeros,
      std::log1p(amplitude), (parts.levels.shares * Smoothers::LinSpaced(-2, 2)).sum(),
      4 / std::sqrt(parts.seen), std::log(scale / parts.size + 1e-3) + 2.5,
      std::max(kLargestInput - height, 0.0)});
  if (plan.covariates() > 0) {
    put(parts.effects.tail(horizon) / scale);
    put_lags(parts.effects / scale, std::min(horizon, plan.lags()));
  }
  for (const auto covariate : window.covariates.colwise()) {
    const Eigen::ArrayXd centred = covariate.head(steps).array() - covariate.head(steps).mean();
    put_lags(0.2 * centred / (std::sqrt(centred.square().mean()) + 1e-3), plan.covariate_lags());
  }
  return inputs / (1 + (inputs / kLargestInput).square()).sqrt();
}

void fill_row(const WindowPlan& plan, const Window& window, const Decomposition& parts, Index row,
              Windows& out) {
  const Eigen::ArrayXd base = parts.level + (parts.effects + parts.seasonal).tail(plan.horizon);
  out.bases.row(row) = base;
  out.shifts[row] = window.shift;
  out.ceilings[row] = window.past.maxCoeff<Eigen::PropagateNumbers>() + 1.5;
  out.had_outliers[row] = window.had_outliers;
  if (parts.scale <= 1e-13 * parts.size) return;
  out.scales[row] = parts.scale;
  out.targets.row(row) = (window.future - base) / parts.scale;
  out.inputs.row(row) = inputs_of(plan, window, parts).cast<float>();
}

}  // namespace

void WindowPlan::validate() const {
  require(window > 0 && horizon > 0 && pooled.rows() == pooled.cols() &&
              std::ranges::all_of(seasons, [](Index season) { return season > 1; }),
          "The plan of the windows is not valid.");
}

Index WindowPlan::lags() const { return std::min(window, std::clamp<Index>(3 * horizon, 26, 400)); }

Index WindowPlan::covariate_lags() const {
  return std::min({window, horizon + 2, std::max<Index>(96 / std::max<Index>(covariates(), 1), 1)});
}

Index WindowPlan::inputs() const {
  const Index own = lags() + kSmoothers + horizon + kSummaries;
  return covariates() == 0
             ? own
             : own + horizon + std::min(horizon, lags()) + covariates() * covariate_lags();
}

RowMatrix Windows::forecasts(const RowMatrix& outputs) const {
  require(outputs.rows() == bases.rows() && outputs.cols() == bases.cols(),
          "The outputs do not match the windows.");
  RowMatrix found = bases + scales.asDiagonal() * outputs;
  for (Index i = 0; i < found.rows(); ++i) {
    if (std::isnan(shifts[i])) continue;
    auto row = found.row(i).array();
    row = row.min(ceilings[i]).exp() * (1 + (row - ceilings[i]).max(0)) - shifts[i];
  }
  return found;
}

Windows make_windows(const Context& context, const WindowPlan& plan, const Collection& collection,
                     std::span<const Index> origins, const Known& known) {
  plan.validate();
  const Index count = std::ssize(origins);
  require(collection.covariates.cols() == plan.covariates() && known.rows() == count &&
              known.cols() == plan.covariates(),
          "The covariates do not match the plan.");
  const RowMatrix missing = RowMatrix::Constant(count, plan.horizon, kNaN);
  Windows out{RowMatrixOf<float>::Zero(count, plan.inputs()),
              missing,
              missing,
              Vector::Zero(count),
              Vector::Constant(count, kNaN),
              Vector::Zero(count),
              Eigen::ArrayX<bool>::Zero(count)};
  context.parallel_for(ceil_div(count, kWindowsInTask), [&](Index task, int) {
    for (Index row = task * kWindowsInTask; row < std::min(count, (task + 1) * kWindowsInTask);
         ++row) {
      std::vector<Index> columns;
      for (Index k = 0; k < known.cols(); ++k) {
        if (known(row, k)) columns.push_back(k);
      }
      const Window window(collection, origins[row], plan.window, plan.horizon);
      if (window.past.size() > 0)
        fill_row(plan, window, {context, plan, window, columns}, row, out);
    }
  });
  return out;
}

Matrix pooled_changes(const Context& context, const WindowPlan& plan, const Collection& collection,
                      std::span<const Index> origins) {
  const Index size = collection.covariates.cols() + 1;
  Matrix sum = Matrix::Zero(size, size);
  double count = 0;
  for (const Index origin : origins) {
    context.check_interrupt();
    const Window window(collection, origin, plan.window, plan.horizon);
    if (window.past.size() == 0) continue;
    const Changes changes(window.past, window.covariates, lag_of_changes(plan, window));
    sum += changes.gram;
    count += changes.count;
  }
  return sum / std::max(count, 1.0);
}

}  // namespace randnet::forecast
