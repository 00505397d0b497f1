// Features that the host computes, a block of rows at a time.
#include "features/feature_map.hpp"

namespace randnet {
namespace {

class HostedMap final : public FeatureMap {
 public:
  explicit HostedMap(Parts given)
      : FeatureMap(std::move(given)),
        function_(parts().function("transformer")),
        inputs_(parts().count("inputs")),
        width_(parts().count("width")) {}

  [[nodiscard]] Index inputs() const override { return inputs_; }
  [[nodiscard]] Index width() const override { return width_; }
  void fill(const Rows& x, RowBlock<double> out) const override {
    out = function_.apply(x.read(), width_);
  }

  [[nodiscard]] Index rows_at_once(const Rows&, Arithmetic) const override { return kBlockRows; }
  [[nodiscard]] double multiply_adds() const override {
    return static_cast<double>(inputs_) * static_cast<double>(width_);
  }

 private:
  const HostFunction& function_;
  Index inputs_, width_;
};

const bool kHostedIsRegistered = register_map<HostedMap>("hosted");

}  // namespace
}  // namespace randnet
