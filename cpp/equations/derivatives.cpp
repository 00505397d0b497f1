#include "equations/derivatives.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "support/products.hpp"

namespace randnet::equations {
namespace {

constexpr Index kDerivativeRows = 64;

// From the values t of tanh. The factor 1 - t^2 stays apart, so that nothing cancels in the tails.
RowMatrix tanh_derivative(const RowMatrix& values, Index order) {
  const auto t = values.array();
  const auto slope = (1 - t) * (1 + t);
  switch (order) {
    case 1: return slope;
    case 2: return -2 * t * slope;
    case 3: return (6 * t.square() - 2) * slope;
    default: return t * (16 - 24 * t.square()) * slope;
  }
}

// The sigmoid is (1 + tanh(z / 2)) / 2.
RowMatrix sigmoid_derivative(const RowMatrix& values, Index order) {
  if (order == 0) return values;
  return tanh_derivative(2 * values.array() - 1, order) / static_cast<double>(Index{2} << order);
}

// From the values of exp(-precision z^2 / 2), by the recurrence of the Hermite polynomials.
RowMatrix gaussian_derivative(const RowMatrix& z, RowMatrix values, double precision, Index order) {
  RowMatrix lower = RowMatrix::Zero(z.rows(), z.cols());
  for (Index k = 0; k < order; ++k) {
    lower = -precision * (z.cwiseProduct(values) + static_cast<double>(k) * lower);
    lower.swap(values);
  }
  return values;
}

// That of z Phi(z) is z Phi^(k) + k Phi^(k - 1).
RowMatrix gelu_derivative(const RowMatrix& z, Index order) {
  constexpr double kPeak = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  const RowMatrix density = kPeak * (z.array().square() / -2).exp();
  const auto distribution = [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; };
  const RowMatrix lower = order == 1 ? RowMatrix(z.unaryExpr(distribution))
                                     : gaussian_derivative(z, density, 1, order - 2);
  return z.cwiseProduct(gaussian_derivative(z, density, 1, order - 1)) +
         static_cast<double>(order) * lower;
}

}  // namespace

SmoothUnits::SmoothUnits(RowVector offset, RowVector scale, RowMatrix weights, RowVector bias,
                         Activation activation)
    : offset_(std::move(offset)),
      scale_(std::move(scale)),
      weights_(std::move(weights)),
      bias_(std::move(bias)),
      activation_(activation) {
  require(offset_.size() == weights_.rows() && scale_.size() == weights_.rows() &&
              size() == weights_.cols() && size() > 0,
          "The parts of the units do not fit together.");
  require(is_smooth(activation), "The activation is not smooth.");
}

RowMatrix SmoothUnits::activated(Activation activation, RowMatrix sums, double shift) const {
  const RowVector bias = bias_.array() + shift;
  require(float_kernels<double>().activate(activation, View<double>(sums).strided(), bias.data()),
          "X is too large: the hidden layer overflowed.");
  return sums;
}

RowMatrix SmoothUnits::derivative(const RowMatrix& sums, const RowMatrix& values,
                                  Index order) const {
  switch (activation_) {
    case Activation::tanh: return tanh_derivative(values, order);
    case Activation::sigmoid: return sigmoid_derivative(values, order);
    case Activation::softplus:
      return sigmoid_derivative(activated(Activation::sigmoid, sums), order - 1);
    case Activation::radbas: return gaussian_derivative(sums.rowwise() + bias_, values, 2, order);
    case Activation::gelu: return gelu_derivative(sums.rowwise() + bias_, order);
    default:
      return (order / 2 == 1 ? -1 : 1) *
             (order % 2 == 0 ? values : activated(activation_, sums, std::numbers::pi / 2));
  }
}

std::vector<RowMatrix> SmoothUnits::by_order(const Rows& x, const std::vector<Axes>& wanted) const {
  require(x.cols() == weights_.rows(), "X has the wrong number of features.");
  RowMatrix scaled(x.rows(), x.cols()), sums(x.rows(), size());
  x.read<double>(scaled, offset_, scale_);
  thin_product<double>(sums, scaled, weights_, false);
  std::vector<RowMatrix> found(kHighestOrder + 1);
  found[0] = activated(activation_, sums);
  for (const Axes& axes : wanted) {
    const Index order = std::ssize(axes);
    require(order <= kHighestOrder, "The order of a derivative is too high.");
    if (found[order].size() == 0) found[order] = derivative(sums, found[0], order);
  }
  return found;
}

RowVector SmoothUnits::factors(const Axes& axes) const {
  RowVector found = RowVector::Ones(size());
  for (const Index axis : axes) {
    require(0 <= axis && axis < weights_.rows(), "A derivative is along no input.");
    found.array() *= scale_[axis] * weights_.row(axis).array();
  }
  return found;
}

RowMatrix derivatives(const Context& context, const SmoothUnits& units, const Rows& x,
                      const std::vector<Axes>& wanted, const Matrix& readout) {
  require(readout.rows() == units.size(), "The readout does not match the units.");
  const Index outputs = readout.cols(), count = std::ssize(wanted);
  Matrix chained(units.size(), count * outputs);
  for (Index k = 0; k < count; ++k) {
    chained.middleCols(k * outputs, outputs) = units.factors(wanted[k]).asDiagonal() * readout;
  }
  RowMatrix found(x.rows(), chained.cols());
  context.parallel_for(ceil_div(x.rows(), kDerivativeRows), [&](Index block, int) {
    const Rows part = x.slice(block * kDerivativeRows, kDerivativeRows);
    const std::vector<RowMatrix> orders = units.by_order(part, wanted);
    // Neighbours of one order, as in a Jacobian, share a product.
    for (Index first = 0, end = 0; first < count; first = end) {
      while (end < count && wanted[end].size() == wanted[first].size()) ++end;
      const Index left = first * outputs, columns = (end - first) * outputs;
      gemm<double>(found.block(block * kDerivativeRows, left, part.rows(), columns),
                   orders[wanted[first].size()], chained.middleCols(left, columns));
    }
  });
  return found;
}

}  // namespace randnet::equations
