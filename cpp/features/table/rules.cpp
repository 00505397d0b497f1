#include "features/table/rules.hpp"

#include "kernels/dispatch.hpp"

namespace randnet {

Rules::Rules(const Parts& parts, Index coordinates) {
  if (!parts.has("tests")) return;
  for (const auto row : parts.matrix("tests", Parts::kAny, 4).rowwise()) {
    tests_.push_back({Parts::index_in("tests", row[0], -1, std::ssize(tests_)),
                      Parts::index_in("tests", row[1], 0, coordinates), row[2],
                      Parts::index_in("tests", row[3], 0, 2) == 1});
  }
  for (const double test : parts.vector("rules")) {
    units_.push_back(Parts::index_in("rules", test, 0, std::ssize(tests_)));
  }
  height_ = parts.vector("rule_height", 1)[0];
  require(0 < height_ && height_ <= 1, "'rule_height' should be above 0 and at most 1.");
}

Parts::Values Rules::parts(const std::vector<RuleTest>& tests, const std::vector<Index>& units,
                           double height) {
  if (units.empty()) return {};
  RowMatrix rows(tests.size(), 4);
  for (Index k = 0; const RuleTest& test : tests) {
    rows.row(k++) << static_cast<double>(test.parent), static_cast<double>(test.coordinate),
        test.threshold, test.is_above ? 1 : 0;
  }
  return {
      {"tests", std::move(rows)},
      {"rules", RowVector(RowVectorOf<Index>::Map(units.data(), std::ssize(units)).cast<double>())},
      {"rule_height", RowVector(RowVector::Constant(1, height))}};
}

template <class T>
void Rules::fill(const RowMatrix& coordinates, RowBlock<T> out) const {
  if (units_.empty()) return;
  // A test is made for many rows at once, and its results are the bits of a word.
  Matrix columns = Matrix::Zero(kMaskRows, coordinates.cols());
  std::vector<Word> holds(tests_.size()), of_units(units_.size());
  const auto rows_above = vector_kernels().rows_above;
  for (Index first = 0; first < coordinates.rows(); first += kMaskRows) {
    const Index count = std::min(kMaskRows, coordinates.rows() - first);
    columns.topRows(count) = coordinates.middleRows(first, count);
    for (Index k = 0; const RuleTest& test : tests_) {
      const Word above = rows_above(&columns(0, test.coordinate), test.threshold);
      holds[k++] = (test.is_above ? above : ~above) & (test.parent < 0 ? ~0U : holds[test.parent]);
    }
    for (Index k = 0; k < size(); ++k) of_units[k] = holds[units_[k]];
    float_kernels<T>().spread_masks(of_units.data(), static_cast<T>(height_),
                                    {&out(first, 0), count, size(), out.outerStride()});
  }
}

template void Rules::fill(const RowMatrix&, RowBlock<float>) const;
template void Rules::fill(const RowMatrix&, RowBlock<double>) const;

}  // namespace randnet
