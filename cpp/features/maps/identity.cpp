// The user's own features, as they are.
#include "features/feature_map.hpp"

namespace randnet {
namespace {

class IdentityMap final : public FeatureMap {
 public:
  explicit IdentityMap(Parts given)
      : FeatureMap(std::move(given)), width_(parts().count("width")) {}

  [[nodiscard]] Index inputs() const override { return width_; }
  [[nodiscard]] Index width() const override { return width_; }
  void fill(const Rows& x, RowBlock<double> out) const override { x.read<double>(out); }
  void fill_single(const Rows& x, Arithmetic, RowBlock<float> out) const override {
    x.read<float>(out);
  }

  // Given features are never narrowed.
  [[nodiscard]] Arithmetic arithmetic(Precision, Purpose) const override {
    return Arithmetic::float64;
  }
  [[nodiscard]] double multiply_adds() const override { return 0; }
  [[nodiscard]] double dynamic_range(const ColumnStatistics& inputs) const override {
    return range_of_inputs(inputs, RowVector::Zero(width_), 0);
  }
  [[nodiscard]] bool is_identity() const override { return true; }

 private:
  Index width_;
};

const bool kIdentityIsRegistered = register_map<IdentityMap>("identity");

}  // namespace
}  // namespace randnet
