// A fitted layer, as the rest of the core sees it: rows go in, and features come out. Each kind is
// one file in maps/, which needs only the three pure virtual functions and a call to register_map.
#pragma once

#include <memory>

#include "data/dataset.hpp"
#include "features/block.hpp"
#include "features/parts.hpp"
#include "features/precision.hpp"
#include "support/lazy.hpp"

namespace randnet {

// How a map computes its features. The last two give floats, from products of integers.
enum class Arithmetic { float64, float32, sixteen_bits, eight_bits };
enum class Purpose { prediction, moments };

// Few enough that their features are still in cache for the next step.
inline constexpr Index kRowsInCache = 64;

// A map is immutable, and many threads use it at once.
class FeatureMap {
 public:
  explicit FeatureMap(Parts parts) : parts_(std::move(parts)) {}
  FeatureMap(const FeatureMap&) = delete;  // maps refer to their parts
  FeatureMap& operator=(const FeatureMap&) = delete;
  virtual ~FeatureMap() = default;

  [[nodiscard]] const Parts& parts() const { return parts_; }
  [[nodiscard]] virtual Index inputs() const = 0;
  [[nodiscard]] virtual Index width() const = 0;
  // On the calling thread. A row's features must not depend on the rows around it.
  virtual void fill(const Rows& x, RowBlock<double> out) const = 0;

  // Whether it reads rows of this many columns. Only series may differ from inputs().
  [[nodiscard]] virtual bool takes(Index columns) const { return columns == inputs(); }

  // A map that was drawn from targets leaves one part of the rows unseen, as an honest hold-out,
  // and only those rows may choose alpha and calibrate.
  [[nodiscard]] virtual Partition partition() const { return {}; }
  // The map for training rows, which keeps a row's own target out of its features.
  [[nodiscard]] virtual const FeatureMap& as_trained() const { return *this; }
  // The blocks cover the features, in order.
  [[nodiscard]] const std::vector<Block>& blocks() const {
    return blocks_.get([this] { return make_blocks(); });
  }
  [[nodiscard]] bool is_bounded() const;
  // Whether each unit responds to few rows, so that scores track the class probabilities even near
  // 0.
  [[nodiscard]] virtual bool has_local_units() const { return false; }
  // How far each input moves the scores of `readout`, in proportion. A map that holds no rows gets
  // the inputs' means and deviations as the two rows of `columns`. Empty if it cannot tell.
  [[nodiscard]] virtual RowVector sensitivities(const Context& /*context*/,
                                                const Matrix& /*readout*/,
                                                const RowMatrix& /*columns*/) const {
    return {};
  }

  // The rest only make a map faster, or the plan's choice of precision better.

  [[nodiscard]] virtual Arithmetic arithmetic(Precision precision, Purpose purpose) const;
  virtual void fill_single(const Rows& x, Arithmetic arithmetic, RowBlock<float> out) const;
  // More than kRowsInCache only if the map or the reading of `x` repays it.
  [[nodiscard]] virtual Index rows_at_once(const Rows& x, Arithmetic arithmetic) const;
  // The cost of one row's features.
  [[nodiscard]] virtual double multiply_adds() const { return static_cast<double>(width()); }
  // Whether such inputs keep enough of their digits in float32.
  [[nodiscard]] virtual bool suits_floats(const ColumnStatistics& inputs) const;
  // Whether the features of such inputs are likely to differ by more than 8 bits resolve, in
  // `dimension` directions.
  [[nodiscard]] virtual bool is_diverse(const ColumnStatistics& /*inputs*/,
                                        Index /*dimension*/) const {
    return true;
  }
  // The size of a typical row's largest feature, over the least variation that must survive
  // rounding. Features that share one step for each row lose this factor of their levels.
  [[nodiscard]] virtual double dynamic_range(const ColumnStatistics& /*inputs*/) const {
    return is_bounded() ? 1 : kInfinity;
  }
  // If so, nothing is known of how its features take rounding.
  [[nodiscard]] virtual bool calls_host() const { return parts_.has_function(); }
  // If so, callers may read the rows themselves: sparse, or less a large mean.
  [[nodiscard]] virtual bool is_identity() const { return false; }

 protected:
  // By default, one block without bounds.
  [[nodiscard]] virtual std::vector<Block> make_blocks() const { return {{"units", 0, width()}}; }
  // From the parts "saw_targets" and "turn", either of which may be absent.
  [[nodiscard]] Partition stored_partition(Index count) const;
  // Whether values that span this much are far from both ends of float32's range.
  static bool spans_floats(double span) { return 1e-9 < span && span < 1e9; }
  // How far each input usually lies from its offset.
  static RowVector typical_sizes(const ColumnStatistics& inputs, const RowVector& offset);
  // The dynamic range of the inputs themselves, and at least that of a feature of size `least`.
  static double range_of_inputs(const ColumnStatistics& inputs, const RowVector& offset,
                                double least);
  // The inverse variance of each output's scores, so that all count alike. It is 0 for a constant
  // output.
  static RowVector inverse_variances(const Matrix& scores);

 private:
  friend std::shared_ptr<FeatureMap> make_map(const std::string& kind, Parts::Values parts);

  Parts parts_;
  Lazy<std::vector<Block>> blocks_;
};

// What stored_partition reads, for a map that was drawn from targets.
Parts::Values parts_for_turn(Index turn);

using MapMaker = std::shared_ptr<FeatureMap> (*)(Parts);

// Throws if there is no such kind, or the parts are not those of one.
std::shared_ptr<FeatureMap> make_map(const std::string& kind, Parts::Values parts);
std::shared_ptr<FeatureMap> identity_map(Index width);

bool register_maker(const char* kind, MapMaker maker) noexcept;

// Call this to initialise a constant in the map's own file.
template <class Map>
bool register_map(const char* kind) noexcept {
  return register_maker(kind, [](Parts parts) -> std::shared_ptr<FeatureMap> {
    return std::make_shared<Map>(std::move(parts));
  });
}

}  // namespace randnet
