// A second, narrow ridge learns the logarithm of each row's miss. Its own leave-one-out predictions
// then divide the misses, so their quantiles are those of rows that neither readout has seen.
#include "selection/spread.hpp"

#include <algorithm>

#include "support/decompositions.hpp"

namespace randnet {
namespace {

constexpr Index kMostSpreadRows = 2000, kMostSpreadCells = 400'000;
constexpr Index kMostSpreadFeatures = 96;
constexpr Index kQuantiles = 1001;
constexpr double kLeastMiss = 0.1;  // of the mean, which keeps a lucky row's logarithm in bounds

struct NoiseFit {
  Vector weights, left_out;
};

// `inputs` and `targets` are centred and multiplied by the roots of `shares`, which add up to 1.
NoiseFit fit_noise(const Context& context, const Matrix& inputs, const Vector& targets,
                   const Vector& shares) {
  const Eigenpairs pairs = eigenpairs(context, gram(context, inputs));
  const Matrix turned = multiply(context, inputs, pairs.vectors), squares = turned.cwiseAbs2();
  const Vector pulls = multiply(context, turned.transpose(), targets);
  NoiseFit best{Vector::Zero(inputs.cols()), Vector::Zero(targets.size())};
  // Structure has to earn its place against one width for all rows.
  double least = (1 - 4 * shares.squaredNorm()) * targets.squaredNorm();
  for (int step = -2; step < 10; ++step) {
    const Vector inverse = (pairs.values.array().max(0) + std::pow(3.0, -step)).inverse();
    const Vector coordinates = pulls.cwiseProduct(inverse);
    const Vector freedom = 1 - (shares + multiply(context, squares, inverse)).array();
    const Vector misses =
        (targets - multiply(context, turned, coordinates)).cwiseQuotient(freedom.cwiseMax(1e-9));
    if (!(misses.squaredNorm() < least)) continue;
    least = misses.squaredNorm();
    best = {multiply(context, pairs.vectors, coordinates),
            (targets - misses).cwiseQuotient(shares.cwiseSqrt())};
  }
  return best;
}

// The floor under the misses flattens their logarithms. This is the factor that best undoes it, by
// the likelihood of a Laplace distribution.
double best_stretch(const Vector& logs, const Vector& misses, const Vector& shares) {
  double best = 1, least = kInfinity;
  for (int tenths = 10; tenths <= 20; ++tenths) {
    const double stretch = tenths / 10.0;
    const Vector scaled = misses.array() * (-stretch * logs).array().exp();
    const double loss = std::log(shares.dot(scaled)) + stretch * shares.dot(logs);
    if (!(loss < least)) continue;
    least = loss;
    best = stretch;
  }
  return best;
}

void summarise_misses(const RowMatrix& misses, const RowMatrix& is_used, const Vector& shares,
                      Spread& spread) {
  std::vector<std::pair<double, double>> weighted;
  const Index step = ceil_div(misses.size(), kMostSpreadCells);
  double total = 0;
  for (Index i = 0; i < misses.rows(); ++i) {
    for (Index j = i % step; j < misses.cols(); j += step) {
      if (is_used(i, j) == 0) continue;
      weighted.emplace_back(misses(i, j), shares[i]);
      total += shares[i];
    }
  }
  std::ranges::sort(weighted);
  spread.quantiles.setConstant(kQuantiles, weighted.empty() ? 0 : weighted.back().first);
  double below = 0, squares = 0;
  Index next = 0;
  for (const auto& [miss, share] : weighted) {
    below += share / total;
    squares += share / total * miss * miss;
    for (; next < kQuantiles && static_cast<double>(next) < below * (kQuantiles - 1) + 1e-9; ++next)
      spread.quantiles[next] = miss;
  }
  spread.deviation = std::sqrt(squares);
  spread.rows = 1 / shares.squaredNorm();
}

}  // namespace

Spread fit_spread(const Context& context, const HeldOut& held, const Matrix& readout,
                  const RowVector& deviations,
                  const std::function<RowMatrix(const std::vector<Index>&)>& features_of) {
  const Index most = std::clamp(kMostSpreadCells / readout.cols(), Index{200}, kMostSpreadRows);
  const std::vector<Index> chosen = evenly_thinned(held.weights.size(), most);
  Vector shares(chosen.size());
  RowMatrix misses(chosen.size(), readout.cols());
  for (Index k = 0; k < shares.size(); ++k) {
    shares[k] = held.weights[chosen[k]];
    misses.row(k) = (held.targets.row(chosen[k]) - held.scores.row(chosen[k])).cwiseAbs();
  }
  shares /= shares.sum();

  Spread spread;
  RowMatrix is_used = RowMatrix::Ones(misses.rows(), misses.cols());
  if (held.missing.size() > 0) is_used -= held.missing(chosen, Eigen::placeholders::all);
  misses.array() *= is_used.array();
  const RowVector known = multiply(context, shares.transpose(), is_used);
  spread.scales =
      (known.array() > 0)
          .select(multiply(context, shares.transpose(), misses).cwiseQuotient(known), deviations);
  const RowVector errs = (spread.scales.array() > 1e-150).cast<double>();
  const RowVector per_unit = errs.cwiseQuotient(spread.scales.cwiseMax(1e-150));
  is_used = is_used * errs.asDiagonal();
  misses = misses * per_unit.asDiagonal();
  const Vector mean_misses =
      misses.rowwise().sum().cwiseQuotient(is_used.rowwise().sum().cwiseMax(1));
  Vector sizes = (mean_misses.array() + kLeastMiss).log();
  const double usual = shares.dot(sizes);

  // The second readout sees some single features, and the mean prediction, since noise often grows
  // with it.
  const std::vector<Index> singles = evenly_thinned(readout.rows(), kMostSpreadFeatures);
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

  sizes = noise.left_out.cwiseMax(std::log(kLeastMiss) - usual);
  const double stretch = best_stretch(sizes, mean_misses, shares);
  sizes *= stretch;
  const Vector weights = stretch * noise.weights.cwiseProduct(gains.transpose());
  spread.weights = weights.tail(1)[0] * mean_prediction;
  spread.weights(singles) += weights.head(std::ssize(singles));
  spread.intercept = -means.dot(weights);
  spread.least = sizes.minCoeff();
  spread.most = sizes.maxCoeff();
  summarise_misses(Vector((-sizes).array().exp()).asDiagonal() * misses, is_used, shares, spread);
  return spread;
}

}  // namespace randnet
