// What the series and the image layer share: convolutions are pooled over each case, and a feature
// is tanh(gain * (pooled - centre)). That bounds it for the integer precisions, and limits the
// effect of outlying cases.
#pragma once

#include "features/feature_map.hpp"
#include "support/context.hpp"

namespace randnet {

class PooledMap : public FeatureMap {
 public:
  explicit PooledMap(Parts given);

  [[nodiscard]] Index width() const final { return gain_.size(); }
  void fill(const Rows& x, RowBlock<double> out) const final { fill_with(x, out); }
  void fill_single(const Rows& x, Arithmetic, RowBlock<float> out) const final {
    fill_with(x, out);
  }

  [[nodiscard]] bool suits_floats(const ColumnStatistics&) const final { return true; }

  // The first width() pooled values of each case.
  virtual void pool(const Rows& x, RowBlock<double> out) const = 0;
  virtual void pool(const Rows& x, RowBlock<float> out) const = 0;

 private:
  [[nodiscard]] std::vector<Block> make_blocks() const final {
    return {{"units", 0, width(), Bounds::minus_one_to_one}};
  }
  template <class T>
  void fill_with(const Rows& x, RowBlock<T> out) const;

  template <class T>
  struct Line {
    RowVectorOf<T> slope, bias;
  };

  const RowVector& gain_;
  Line<double> full_;
  Line<float> single_;
};

// How pooled values are brought to one size.
struct PooledScaling {
  double size;    // their root mean square before the tanh
  double shared;  // the part of a feature's variance that is taken from the mean over all features
  double bias;    // the deviation of a random shift, which varies the units' nonlinearity
};

// A few hundred of a sample's rows, chosen by a random projection. Unlike a hash, that does not
// depend on the units of measurement, if values_of(row) is free of them or changes alike in all
// rows.
std::vector<Index> typical_cases(const Context& context, Index rows,
                                 const std::function<RowMatrix(Index)>& values_of);

// Adds to `parts` the centre and the gain that suit these cases of the sample, and makes the map.
std::shared_ptr<FeatureMap> make_pooled_map(const Context& context, const char* kind,
                                            Parts::Values parts, Index width, const Rows& sample,
                                            const std::vector<Index>& cases, PooledScaling scaling);

}  // namespace randnet
