// A map that is made of other maps.
#pragma once

#include <memory>
#include <vector>

#include "features/feature_map.hpp"

namespace randnet {

class Composite : public FeatureMap {
 public:
  using Members = std::vector<std::shared_ptr<const FeatureMap>>;

  [[nodiscard]] const Members& members() const { return members_; }
  [[nodiscard]] Index inputs() const final { return members_.front()->inputs(); }
  [[nodiscard]] Partition partition() const final;
  [[nodiscard]] const FeatureMap& as_trained() const final;
  [[nodiscard]] double multiply_adds() const final;
  [[nodiscard]] bool calls_host() const final;

 protected:
  Composite(const char* kind, Members members);
  [[nodiscard]] virtual std::unique_ptr<Composite> of(Members members) const = 0;

 private:
  Members members_;
  Lazy<std::unique_ptr<Composite>> twin_;
};

}  // namespace randnet
