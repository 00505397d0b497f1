#include "features/projected_map.hpp"

namespace randnet {

ProjectedMap::ProjectedMap(Parts given)
    : FeatureMap(std::move(given)),
      offset_(parts().vector("offset")),
      scale_(parts().vector("scale", offset_.size())),
      direct_link_(parts().flag("direct_link")),
      bias_(parts().vector("bias")),
      single_bias_(bias_.cast<float>()),
      activation_(static_cast<Activation>(parts().choice("activation", kActivations))),
      has_seen_targets_(parts().has("saw_targets") && parts().flag("saw_targets")) {}

Bounds ProjectedMap::bounds() const {
  return {activation_ == Activation::relu ? 0 : units(), activation_ != Activation::sigmoid};
}

double ProjectedMap::multiply_adds() const {
  return static_cast<double>(inputs()) * static_cast<double>(width());
}

bool ProjectedMap::suits_floats(const ColumnStatistics& inputs) const {
  const double span = (inputs.maximum - inputs.minimum).cwiseProduct(scale_).maxCoeff();
  const double centre = (inputs.mean - offset_).cwiseAbs().cwiseProduct(scale_).maxCoeff();
  return spans_floats(span) && centre < 100 * span;
}

// Gentle units are nearly cubics in the inputs, so few inputs span only so many directions.
bool ProjectedMap::is_diverse(const ColumnStatistics& inputs, Index dimension) const {
  const auto varying = static_cast<double>(inputs.varying_columns());
  return (varying + 1) * (varying + 2) * (varying + 3) / 6 >= static_cast<double>(dimension);
}

}  // namespace randnet
