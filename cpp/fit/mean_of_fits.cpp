#include "fit/mean_of_fits.hpp"

#include <map>

#include "calibration/discriminant.hpp"

namespace randnet {
namespace {

HeldOut pooled(const std::vector<const Fit*>& fits) {
  std::vector<HeldOut> parts;
  for (const Fit* fit : fits) {
    HeldOut held = fit->calibrated_on.held;
    const Index count = held.weights.size();
    if (count == 0) continue;
    if (held.rows.empty()) held.rows = evenly_thinned(count, count);
    parts.push_back(std::move(held));
  }
  if (parts.empty()) return {};
  const HeldOut all = joined(parts);
  std::map<Index, std::vector<Index>> places;
  for (Index k = 0; const Index row : all.rows) places[row].push_back(k++);

  HeldOut mean{.scores = RowMatrix(places.size(), all.scores.cols())};
  std::vector<Index> firsts;
  for (const auto& [row, own] : places) {
    mean.scores.row(std::ssize(firsts)) =
        all.scores(own, Eigen::placeholders::all).colwise().mean();
    mean.rows.push_back(row);
    firsts.push_back(own.front());
  }
  mean.targets = all.targets(firsts, Eigen::placeholders::all);
  mean.weights = all.weights(firsts);
  if (all.missing.size() > 0) mean.missing = all.missing(firsts, Eigen::placeholders::all);
  mean.distinct_rows =
      nearest_index(static_cast<double>(all.distinct_rows) * static_cast<double>(firsts.size()) /
                    static_cast<double>(all.rows.size()));
  return mean;
}

ResidualScale residual_scale_of_mean(const Context& context, const std::vector<const Fit*>& fits,
                                     const HeldOut& held, const RowVector& deviations) {
  Index width = 0;
  for (const Fit* fit : fits) width += fit->solution.weights.rows();
  Matrix readout(width, held.scores.cols());
  for (Index first = 0; const Fit* fit : fits) {
    const Matrix& own = fit->solution.weights;
    readout.middleRows(first, own.rows()) = own / static_cast<double>(fits.size());
    first += own.rows();
  }
  return fit_residual_scale(context, held, readout, deviations, [&](const auto& chosen) {
    RowMatrix features(chosen.size(), width);
    for (Index first = 0; const Fit* fit : fits) {
      const RowMatrix own = fit->calibrated_on.features_of(context, picked(held.rows, chosen));
      features.middleCols(first, own.cols()) = own;
      first += own.cols();
    }
    return features;
  });
}

}  // namespace

std::optional<MeanCalibration> calibrate_mean(const Context& context,
                                              const std::vector<const Fit*>& fits) {
  const HeldOut held = pooled(fits);
  if (held.rows.empty()) return std::nullopt;
  const Fit& first = **std::ranges::find_if(
      fits, [](const Fit* fit) { return fit->calibrated_on.held.weights.size() > 0; });
  MeanCalibration found{first.calibration};
  if (const auto kind = first.calibrated_on.kind)
    found.calibration = calibrate(context, held, *kind);

  Matrix map;
  double maps = 0;
  for (const Fit* fit : fits) {
    const Matrix& own = fit->calibrated_on.discriminant;
    if (own.size() > 0) map = ++maps > 1 ? Matrix(map + own) : own;
  }
  found.discriminates = maps == static_cast<double>(fits.size()) &&
                        discriminates_better(context, held, map / maps, found.calibration);
  if (const RowVector& scales = first.residual_scale.scales; scales.size() > 0) {
    found.residual_scale = residual_scale_of_mean(context, fits, held, scales);
  }
  return found;
}

}  // namespace randnet
