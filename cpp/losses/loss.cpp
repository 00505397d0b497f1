#include "losses/loss.hpp"

#include <algorithm>

#include "kernels/dispatch.hpp"

namespace randnet {
namespace {

struct Terms {
  double value, derivative, curvature;
};

// The Bregman divergence of x log x, which is the slack of every loss with an exponential.
double entropy_slack(double wanted, double fitted) {
  if (wanted <= 0) return fitted;
  return wanted * std::log(wanted / std::max(fitted, 1e-300)) - wanted + fitted;
}

Terms huber_terms(double error, double width) {
  const double clipped = std::clamp(error, -width, width);
  return {clipped * (error - clipped / 2), clipped, clipped == error ? 1.0 : 0.0};
}

// Of any loss but the softmax. `power` is the exponential that the loss needs of the score.
Terms terms_of(const Loss& loss, Index j, double z, double power, double y) {
  switch (loss.kind) {
    case LossKind::logistic: {
      const double lesser = power / (1 + power);
      const double value = std::max(z, 0.0) - y * z + std::log1p(power);
      return {value, z > 0 ? 1 - y - lesser : lesser - y, lesser / (1 + power)};
    }
    case LossKind::poisson:
      return {power - y + (y > 0 ? y * (std::log(y) - z) : 0), power - y, power};
    case LossKind::gamma: return {y * power - 1 + z - std::log(y), 1 - y * power, y * power};
    case LossKind::huber: return huber_terms(z - y, loss.widths[j]);
    default: {
      const Terms even = huber_terms(z - y, loss.widths[j]);
      const double steepness = 0.5 / loss.widths[j], tilt = 0.5 - loss.quantiles[j];
      return {steepness * even.value + loss.widths[j] / 4 + tilt * (z - y),
              steepness * even.derivative + tilt, steepness * even.curvature};
    }
  }
}

// At the dual value u, which is the derivative of `terms` or nearer to zero.
double slack_of(const Loss& loss, Index j, const Terms& terms, double u, double error, double y) {
  const double slope = terms.derivative;
  switch (loss.kind) {
    case LossKind::logistic:
      return entropy_slack(y + u, y + slope) + entropy_slack(1 - y - u, 1 - y - slope);
    case LossKind::poisson: return entropy_slack(y + u, terms.curvature);
    case LossKind::gamma: return entropy_slack(1 - u, terms.curvature);
    case LossKind::huber: return terms.value + u * (u / 2 - error);
    default: {
      const double even = u - 0.5 + loss.quantiles[j];
      return terms.value + loss.widths[j] * (even * even - 0.25) - u * error;
    }
  }
}

RowMatrix powers_of(const Loss& loss, const RowMatrix& scores) {
  RowMatrix powers = scores;
  if (loss.has_widths()) return powers;
  if (loss.kind == LossKind::logistic) powers = -scores.cwiseAbs();
  if (loss.kind == LossKind::gamma) powers = -scores;
  float_kernels<double>().exp(powers.data(), powers.size());
  return powers;
}

LossSums differentiate_each(const Loss& loss, RowMatrix& scores, const RowMatrix& targets,
                            const Vector& weights, const Matrix& shrink) {
  const Index outputs = scores.cols();
  LossSums sums{.curvature = RowVector::Zero(outputs), .balance = Matrix::Zero(2, outputs)};
  const RowMatrix powers = powers_of(loss, scores);
  for (Index i = 0; i < scores.rows(); ++i) {
    for (Index j = 0; j < outputs; ++j) {
      const double y = targets(i, j), error = scores(i, j) - y, weight = weights[i];
      const Terms terms = terms_of(loss, j, scores(i, j), powers(i, j), y);
      const Index side = terms.derivative < 0 ? 1 : 0;
      const double u = terms.derivative * (shrink.size() > 0 ? shrink(side, j) : 1);
      double value = terms.value;
      if (loss.kind == LossKind::pinball) {
        value = std::max(error, 0.0) - loss.quantiles[j] * error;
        sums.slack += weight * (value - u * error);
      } else if (u != terms.derivative) {
        sums.slack += weight * slack_of(loss, j, terms, u, error, y);
      }
      sums.value += weight * value;
      sums.smoothed += weight * terms.value;
      sums.curvature[j] += weight * terms.curvature;
      sums.balance(side, j) += scores(i, j) = weight * u;
    }
  }
  return sums;
}

LossSums differentiate_softmax(RowMatrix& scores, const RowMatrix& targets, const Vector& weights,
                               const Matrix& shrink) {
  const Index classes = scores.cols();
  std::vector<Index> owns(scores.rows());
  Vector own_scores(scores.rows());
  for (Index i = 0; i < scores.rows(); ++i) {
    const double* labels = &targets(i, 0);
    owns[i] = std::find(labels, labels + classes - 1, 1.0) - labels;
    const double top = scores.row(i).maxCoeff();
    own_scores[i] = scores(i, owns[i]) - top;
    // The floor keeps the derivatives and their products from being subnormal floats.
    scores.row(i) = (scores.row(i).array() - top).max(-40);
  }
  float_kernels<double>().exp(scores.data(), scores.size());

  LossSums sums{.curvature = RowVector::Zero(classes)};
  RowMatrix balance = RowMatrix::Zero(classes, classes);
  for (Index i = 0; i < scores.rows(); ++i) {
    auto row = scores.row(i).array();
    const Index own = owns[i];
    const double weight = weights[i], own_odds = std::exchange(row[own], 0), other_odds = row.sum();
    const double unit = 1 / (own_odds + other_odds), others = unit * other_odds;
    const double value = -std::log(unit) - own_scores[i];
    const double factor = shrink.size() > 0 ? shrink(own, 0) : 1, moved = factor * others;
    sums.value += weight * value;
    sums.curvature.array() += weight * unit * row * (1 - unit * row);
    sums.curvature[own] += weight * others * (1 - others);
    if (factor < 1) {
      const double of_others = moved > 0 ? moved * std::log(factor) : 0;
      const double of_own = moved < 1 ? (1 - moved) * (std::log1p(-moved) + value) : 0;
      sums.slack += weight * (of_others + of_own);
    }
    row *= weight * factor * unit;
    row[own] = -weight * moved;
    balance.row(own).array() += row;
  }
  sums.smoothed = sums.value;
  sums.balance = balance;
  return sums;
}

// The stationary distribution of the Markov chain with these rates between its states, by the
// elimination of Grassmann, Taksar and Heyman, which never subtracts.
Vector stationary_distribution(Matrix rates) {
  const Index states = rates.rows();
  rates = rates.cwiseMax(1e-30 * rates.cwiseAbs().maxCoeff() + 1e-300);
  for (Index k = states - 1; k > 0; --k) {
    rates.col(k).head(k) /= rates.row(k).head(k).sum();
    for (Index j = 0; j < k; ++j) rates.col(j).head(k) += rates(k, j) * rates.col(k).head(k);
  }
  Vector shares = Vector::Ones(states);
  for (Index k = 1; k < states; ++k) shares[k] = shares.head(k).dot(rates.col(k).head(k));
  return shares / shares.maxCoeff();
}

}  // namespace

void LossSums::add(const LossSums& other, double sign) {
  const auto add_to = [&](auto& own, const auto& theirs) {
    if (own.size() == 0) own.setZero(theirs.rows(), theirs.cols());
    if (theirs.size() > 0) own += sign * theirs;
  };
  value += sign * other.value;
  smoothed += sign * other.smoothed;
  slack += sign * other.slack;
  add_to(curvature, other.curvature);
  add_to(balance, other.balance);
  add_to(gradient, other.gradient);
}

RowMatrix Loss::targets_for(RowMatrix columns) const {
  if (columns.cols() != outputs) columns = columns.rightCols(1).replicate(1, outputs).eval();
  if (target_scales.size() > 0) columns.array().rowwise() *= target_scales.array();
  return columns;
}

LossSums Loss::differentiate(RowMatrix& scores, const RowMatrix& targets, const Vector& weights,
                             const Matrix& shrink) const {
  return kind == LossKind::softmax ? differentiate_softmax(scores, targets, weights, shrink)
                                   : differentiate_each(*this, scores, targets, weights, shrink);
}

Matrix Loss::balancing_shrink(const Matrix& balance) const {
  // Each class's rows push probability to the others, and the flows must cancel.
  if (kind == LossKind::softmax) return stationary_distribution(balance).replicate(1, outputs);
  const RowVector lesser = balance.cwiseAbs().colwise().minCoeff();
  return lesser.replicate(2, 1).cwiseQuotient(balance.cwiseAbs().cwiseMax(1e-300));
}

}  // namespace randnet
