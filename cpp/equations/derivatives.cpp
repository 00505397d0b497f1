#include "equations/derivatives.hpp"

#include <algorithm>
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
  require(activation != Activation::relu, "The activation is not smooth.");
}

RowMatrix SmoothUnits::activated(RowMatrix sums, double shift) const {
  const RowVector bias = bias_.array() + shift;
  require(float_kernels<double>().activate(activation_, View<double>(sums).strided(), bias.data()),
          "X is too large: the hidden layer overflowed.");
  return sums;
}

std::vector<RowMatrix> SmoothUnits::by_order(const Rows& x, const std::vector<Axes>& wanted) const {
  require(x.cols() == weights_.rows(), "X has the wrong number of features.");
  RowMatrix scaled(x.rows(), x.cols()), sums(x.rows(), size());
  x.read<double>(scaled, offset_, scale_);
  thin_product<double>(sums, scaled, weights_, false);
  std::vector<RowMatrix> found(kHighestOrder + 1);
  found[0] = activated(sums, 0);
  for (const Axes& axes : wanted) {
    const Index order = std::ssize(axes);
    require(order <= kHighestOrder, "The order of a derivative is too high.");
    RowMatrix& own = found[order];
    if (own.size() > 0) continue;
    if (activation_ == Activation::sin) {
      own = order % 2 == 0 ? found[0] : activated(sums, std::numbers::pi / 2);
      if (order / 2 == 1) own = -own;
    } else if (activation_ == Activation::tanh) {
      own = tanh_derivative(found[0], order);
    } else {  // the sigmoid is (1 + tanh(z / 2)) / 2
      own =
          tanh_derivative(2 * found[0].array() - 1, order) / static_cast<double>(Index{2} << order);
    }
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
