// A second, narrow ridge learns the logarithm of each row's absolute residual. The residuals are
// divided by its leave-one-out predictions, so their quantiles are those of rows that neither
// readout has seen.
#include "calibration/residual_scale.hpp"

#include <algorithm>

#include "support/decompositions.hpp"

namespace randnet {
namespace {

constexpr Index kMostScaleRows = 2000, kMostScaleCells = 400'000;
constexpr Index kMostScaleFeatures = 96;
constexpr Index kQuantiles = 1001;
constexpr double kLeastResidual =
    0.1;  // of the mean, which keeps a lucky row's logarithm in bounds
// Alpha and the scale model were chosen on these residuals, which shrinks them by about so many
// rows' share. It was measured on simulated data, from 12 to 120 rows.
constexpr double kFittedToResiduals = 3;

struct NoiseFit {
  Vector weights, left_out;
};

// `inputs` and `targets` are centred and multiplied by the roots of `shares`, which add up to 1.
NoiseFit fit_noise(const Context& context, const Matrix& inputs, const Vector& targets,
                   const Vector& shares) {
  const Eigenpairs pairs = eigenpairs(context, gram(context, inputs));
  const Matrix rotated = multiply(context, inputs, pairs.vectors), squares = rotated.cwiseAbs2();
  const Vector pulls = multiply(context, rotated.transpose(), targets);
  NoiseFit best{Vector::Zero(inputs.cols()), Vector::Zero(targets.size())};
  // A scale that varies by row must clearly beat a constant one.
  double least = (1 - 4 * shares.squaredNorm()) * targets.squaredNorm();
  for (int step = -2; step < 10; ++step) {
    const Vector inverse = (pairs.values.array().max(0) + std::pow(3.0, -step)).inverse();
    const Vector coordinates = pulls.cwiseProduct(inverse);
    const Vector freedom = 1 - (shares + multiply(context, squares, inverse)).array();
    const Vector residuals =
        (targets - multiply(context, rotated, coordinates)).cwiseQuotient(freedom.cwiseMax(1e-9));
    if (!(residuals.squaredNorm() < least)) continue;
    least = residuals.squaredNorm();
    best = {multiply(context, pairs.vectors, coordinates),
            (targets - residuals).cwiseQuotient(shares.cwiseSqrt())};
  }
  return best;
}

// The floor under the residuals flattens their logarithms. This is the factor that best undoes it,
// by the likelihood of a Laplace distribution.
double best_stretch(const Vector& logs, const Vector& residuals, const Vector& shares) {
  double best = 1, least = kInfinity;
  for (int tenths = 10; tenths <= 20; ++tenths) {
    const double stretch = tenths / 10.0;
    const Vector scaled = residuals.array() * (-stretch * logs).array().exp();
    const double loss = std::log(shares.dot(scaled)) + stretch * shares.dot(logs);
    if (!(loss < least)) continue;
    least = loss;
    best = stretch;
  }
  return best;
}

void summarise_residuals(const RowMatrix& residuals, const RowMatrix& is_used, const Vector& shares,
                         ResidualScale& model) {
  std::vector<std::pair<double, double>> weighted;
  const Index step = ceil_div(residuals.size(), kMostScaleCells);
  double total = 0;
  for (Index i = 0; i < residuals.rows(); ++i) {
    for (Index j = i % step; j < residuals.cols(); j += step) {
      if (is_used(i, j) == 0) continue;
      weighted.emplace_back(residuals(i, j), shares[i]);
      total += shares[i];
    }
  }
  std::ranges::sort(weighted);
  model.quantiles.setConstant(kQuantiles, weighted.empty() ? 0 : weighted.back().first);
  double below = 0, squares = 0;
  Index next = 0;
  for (const auto& [residual, share] : weighted) {
    below += share / total;
    squares += share / total * residual * residual;
    for (; next < kQuantiles && static_cast<double>(next) < below * (kQuantiles - 1) + 1e-9; ++next)
      model.quantiles[next] = residual;
  }
  model.rows = 1 / shares.squaredNorm();
  const double widening = 1 + kFittedToResiduals / model.rows;
  model.quantiles *= widening;
  model.deviation = std::sqrt(squares) * widening;
}

}  // namespace

ResidualScale fit_residual_scale(
    const Context& context, const HeldOut& held, const Matrix& readout, const RowVector& deviations,
    const std::function<RowMatrix(const std::vector<Index>&)>& features_of) {
  const Index most = std::clamp(kMostScaleCells / readout.cols(), Index{200}, kMostScaleRows);
  const std::vector<Index> chosen = evenly_thinned(held.weights.size(), most);
  Vector shares(chosen.size());
  RowMatrix residuals(chosen.size(), readout.cols());
  for (Index k = 0; k < shares.size(); ++k) {
    shares[k] = held.weights[chosen[k]];
    residuals.row(k) = (held.targets.row(chosen[k]) - held.scores.row(chosen[k])).cwiseAbs();
  }
  shares /= shares.sum();

  ResidualScale model;
  RowMatrix is_used = RowMatrix::Ones(residuals.rows(), residuals.cols());
  if (held.missing.size() > 0) is_used -= held.missing(chosen, Eigen::placeholders::all);
  residuals.array() *= is_used.array();
  const RowVector known = multiply(context, shares.transpose(), is_used);
  model.scales = (known.array() > 0)
                     .select(multiply(context, shares.transpose(), residuals).cwiseQuotient(known),
                             deviations);
  const RowVector errs = (model.scales.array() > 1e-150).cast<double>();
  const RowVector per_unit = errs.cwiseQuotient(model.scales.cwiseMax(1e-150));
  is_used = is_used * errs.asDiagonal();
  residuals = residuals * per_unit.asDiagonal();
  const Vector mean_residuals =
      residuals.rowwise().sum().cwiseQuotient(is_used.rowwise().sum().cwiseMax(1));
  Vector sizes = (mean_residuals.array() + kLeastResidual).log();
  const double usual = shares.dot(sizes);

  // The second readout sees some single features, and the mean prediction, since noise often grows
  // with it.
  const std::vector<Index> singles = evenly_thinned(readout.rows(), kMostScaleFeatures);
  const Vector mean_prediction = multiply(context, readout, per_unit.transpose());
  Matrix inputs(shares.size(), singles.size() + 1);
  constexpr Index kRows = 256;
  for (Index first = 0; first < shares.size(); first += kRows) {
    const Index count = std::min(kRows, shares.size() - first);
    const RowMatrix features = features_of({&chosen[first], &chosen[first] + count});
    inputs.middleRows(first, count) << features(Eigen::placeholders::all, singles),
        multiply(context, features, mean_prediction);
  }
  const RowVector means = multiply(context, shares.transpose(), inputs);
  inputs = shares.cwiseSqrt().asDiagonal() * (inputs.rowwise() - means);
  const RowVector lengths = inputs.colwise().norm();
  const RowVector varies = (lengths.array() > 1e-9 * means.array().abs() + 1e-150).cast<double>();
  RowVector gains = varies.cwiseQuotient(lengths.cwiseMax(1e-150));
  gains.tail(1) *= 3;  // so that the prediction is penalised least
  const NoiseFit noise =
      fit_noise(context, inputs * gains.asDiagonal(),
                shares.cwiseSqrt().cwiseProduct(Vector(sizes.array() - usual)), shares);

  sizes = noise.left_out.cwiseMax(std::log(kLeastResidual) - usual);
  const double stretch = best_stretch(sizes, mean_residuals, shares);
  sizes *= stretch;
  const Vector weights = stretch * noise.weights.cwiseProduct(gains.transpose());
  model.weights = weights.tail(1)[0] * mean_prediction;
  model.weights(singles) += weights.head(std::ssize(singles));
  model.intercept = -means.dot(weights);
  model.least = sizes.minCoeff();
  model.most = sizes.maxCoeff();
  summarise_residuals(Vector((-sizes).array().exp()).asDiagonal() * residuals, is_used, shares,
                      model);
  return model;
}

std::optional<double> conformal_quantile(const Vector& quantiles, double rows, double coverage) {
  const double share = coverage * (rows + 1) / rows;
  if (!(0 < share && share <= 1 + 1e-9) || quantiles.size() == 0) return std::nullopt;
  const auto last = static_cast<double>(quantiles.size() - 1);
  return quantiles[nearest_index(std::ceil(std::min(share, 1.0) * last - 1e-9))];
}

}  // namespace randnet
