#include "features/feature_map.hpp"

#include <algorithm>

namespace randnet {
namespace {

std::map<std::string, MapMaker>& map_makers() {
  static std::map<std::string, MapMaker> makers;
  return makers;
}

}  // namespace

Partition FeatureMap::stored_partition(Index count) const {
  if (!parts_.has("saw_targets") || !parts_.flag("saw_targets")) return {};
  return {count, parts_.has("turn") ? parts_.count("turn") : 0};
}

Parts::Values parts_for_turn(Index turn) {
  Parts::Values values{{"saw_targets", true}};
  if (turn > 0) values.emplace("turn", turn);
  return values;
}

bool FeatureMap::is_bounded() const { return std::ranges::all_of(blocks(), &Block::is_bounded); }

Arithmetic FeatureMap::arithmetic(Precision precision, Purpose /*purpose*/) const {
  return precision == Precision::float64 ? Arithmetic::float64 : Arithmetic::float32;
}

void FeatureMap::fill_single(const Rows& x, Arithmetic /*arithmetic*/, RowBlock<float> out) const {
  RowMatrix full(out.rows(), out.cols());
  fill(x, full);
  out = full.cast<float>();
  require(out.allFinite(), "X is too large for float32. Scale it, or use precision='float64'.");
}

Index FeatureMap::rows_at_once(const Rows& x, Arithmetic /*arithmetic*/) const {
  return x.layout() == Rows::Layout::by_column ? kBlockRows : kRowsInCache;
}

bool FeatureMap::suits_floats(const ColumnStatistics& inputs) const {
  return spans_floats((inputs.maximum - inputs.minimum).maxCoeff());
}

RowVector FeatureMap::typical_sizes(const ColumnStatistics& inputs, const RowVector& offset) {
  require(inputs.mean.size() == offset.size(), "X has the wrong number of features.");
  return (inputs.squares / inputs.weight).cwiseSqrt() + (inputs.mean - offset).cwiseAbs();
}

double FeatureMap::range_of_inputs(const ColumnStatistics& inputs, const RowVector& offset,
                                   double least) {
  const auto deviations = (inputs.squares / inputs.weight).array().sqrt().eval();
  const double size = std::max(typical_sizes(inputs, offset).maxCoeff(), least);
  // Floats would not resolve fainter columns either.
  const double faint = 1e-6 * deviations.maxCoeff();
  return faint > 0 ? size / (deviations > faint).select(deviations, size).minCoeff() : kInfinity;
}

RowVector FeatureMap::inverse_variances(const Matrix& scores) {
  const RowVector squares = (scores.rowwise() - scores.colwise().mean()).colwise().squaredNorm();
  const RowVector floors = (1e-20 * scores.colwise().squaredNorm()).cwiseMax(1e-280);
  return (squares.array() > floors.array()).select(squares.cwiseInverse(), 0);
}

bool register_maker(const char* kind, MapMaker maker) noexcept {
  return map_makers().emplace(kind, maker).second;
}

std::shared_ptr<FeatureMap> make_map(const std::string& kind, Parts::Values parts) {
  require(map_makers().contains(kind), "There is no such kind of feature map.");
  std::shared_ptr<FeatureMap> map = map_makers().at(kind)(Parts(kind, std::move(parts)));
  map->parts_.drop_unread();
  return map;
}

std::shared_ptr<FeatureMap> identity_map(Index width) {
  return make_map("identity", {{"width", width}});
}

}  // namespace randnet
