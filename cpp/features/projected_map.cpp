#include "features/projected_map.hpp"

#include "support/random.hpp"

namespace randnet {
namespace {

Bounds bounds_of(Activation activation) {
  switch (activation) {
    case Activation::tanh:
    case Activation::sin: return Bounds::minus_one_to_one;
    case Activation::relu:
    case Activation::softplus:
    case Activation::gelu: return Bounds::none;
    default: return Bounds::zero_to_one;
  }
}

}  // namespace

ProjectedMap::ProjectedMap(Parts given)
    : FeatureMap(std::move(given)),
      offset_(parts().vector("offset")),
      scale_(parts().vector("scale", offset_.size())),
      direct_link_(parts().flag("direct_link")),
      bias_(parts().vector("bias")),
      single_bias_(bias_.cast<float>()),
      partition_(stored_partition(kPairParts)) {
  if (parts().has_function()) {
    function_ = &parts().function("activation");
  } else {
    activation_ = static_cast<Activation>(parts().choice("activation", kActivations));
  }
}

std::vector<Block> ProjectedMap::make_blocks() const {
  const Bounds bounds = function_ != nullptr ? Bounds::none : bounds_of(activation_);
  std::vector<Block> found{{"units", 0, units(), bounds}};
  if (direct_link_) {
    found.push_back(
        {.name = "direct link", .first = units(), .width = inputs(), .may_dominate = true});
  }
  return found;
}

double ProjectedMap::multiply_adds() const {
  return static_cast<double>(inputs()) * static_cast<double>(width());
}

bool ProjectedMap::suits_floats(const ColumnStatistics& inputs) const {
  require(takes(inputs.mean.size()), "X has the wrong number of features.");
  const double span = (inputs.maximum - inputs.minimum).cwiseProduct(scale_).maxCoeff();
  const double centre = (inputs.mean - offset_).cwiseAbs().cwiseProduct(scale_).maxCoeff();
  return spans_floats(span) && centre < 100 * span;
}

// Units with small weights are nearly cubics in the inputs, so few inputs span only so many
// directions.
bool ProjectedMap::is_diverse(const ColumnStatistics& inputs, Index dimension) const {
  const auto varying = static_cast<double>(inputs.varying_columns());
  return (varying + 1) * (varying + 2) * (varying + 3) / 6 >= static_cast<double>(dimension);
}

// Units are alike in size. Inputs that the layer has scaled are as faint in its units as in its
// direct link, so only unscaled ones can be too uneven for the link.
double ProjectedMap::dynamic_range(const ColumnStatistics& inputs) const {
  if (!direct_link_) return 1;
  if (scale_.isOnes(0)) return range_of_inputs(inputs, offset_, 1);
  return std::max(typical_sizes(inputs, offset_).cwiseProduct(scale_).maxCoeff(), 1.0);
}

// The root mean square of the gradient, on rows of independent Gaussian columns. Each row takes the
// outputs with signs of its own, so one product serves them all.
RowVector ProjectedMap::sensitivities(const Context& context, const Matrix& readout,
                                      const RowMatrix& columns) const {
  require(columns.rows() == 2 && columns.cols() == inputs(), "The columns do not match the layer.");
  const Index count = nearest_index(std::clamp(4e9 / multiply_adds(), 64.0, 2048.0));
  const RowVector centres = (columns.row(0) - offset_).cwiseProduct(scale_);
  const RowVector spreads = columns.row(1).cwiseProduct(scale_);
  Random random(0, 0);
  RowMatrix rows(count, inputs());
  for (double& entry : rows.reshaped()) entry = random.normal();
  rows = (rows * spreads.asDiagonal()).rowwise() + centres;

  const RowMatrix weights = dense_weights();
  const RowMatrix sums = multiply(context, rows, weights);
  const double step = may_jump() ? 0.25 : 1e-4;  // a short one would miss nearly every jump
  const auto activated = [&](double shift) {
    RowMatrix values = sums.array() + shift;
    activate<double>(values);
    return values;
  };
  const RowMatrix above = activated(step);
  Matrix scores = multiply(context, above, readout.topRows(units()));
  if (direct_link_) scores += multiply(context, rows, readout.bottomRows(inputs()));
  Matrix signs = inverse_variances(scores).cwiseSqrt().replicate(count, 1);
  for (double& sign : signs.reshaped()) sign *= random.below(2) == 0 ? 1 : -1;

  const RowMatrix pulls = multiply(context, signs, readout.transpose());
  const RowMatrix slopes =
      (above - activated(-step)).cwiseProduct(pulls.leftCols(units())) / (2 * step);
  Matrix gradients = multiply(context, slopes, weights.transpose());
  if (direct_link_) gradients += pulls.rightCols(inputs());
  return gradients.colwise().norm().cwiseProduct(spreads.cwiseAbs());
}

}  // namespace randnet
