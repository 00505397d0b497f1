#include "features/table/encoding.hpp"

#include "data/cells.hpp"
#include "data/dataset.hpp"

namespace randnet {
namespace {

constexpr Index kCurveFields = 5;

// The last knot that is at most `x`, or else the first. Branches would be mispredicted.
Index knot_below(std::span<const double> knots, double x) {
  const double* first = knots.data();
  for (std::size_t size = knots.size(); size > 1; size -= size / 2) {
    first += first[size / 2] <= x ? size / 2 : 0;
  }
  return first - knots.data();
}

}  // namespace

Encoding::Encoding(const Parts& parts, Index inputs)
    : inputs_(inputs), derived_(parts, inputs), turn_(parts.has("turn") ? parts.count("turn") : 0) {
  const RowMatrix& curves = parts.matrix("curves", Parts::kAny, kCurveFields);
  const RowVector& knots = parts.vector("knots");
  const RowVector& values = parts.vector("values");
  Index next_knot = 0, next_value = 0;
  for (const auto row : curves.rowwise()) {
    const Index column =
        Parts::index_in("curves", row[0], 0, inputs + std::ssize(derived_.columns()));
    const auto kind = static_cast<CurveKind>(Parts::index_in("curves", row[1], 0, 4));
    const Index count = Parts::index_in("curves", row[3], 1, knots.size() - next_knot + 1);
    const Index tables = tables_of(kind);
    const Index room = (values.size() - next_value) / (tables * (count + 2));
    const Index width = Parts::index_in("curves", row[4], 1, room + 1);
    const std::span own(knots.data() + next_knot, count);
    require(std::ranges::adjacent_find(own, std::greater_equal()) == own.end() && row[2] >= 0,
            "'knots' should ascend within each curve, and no period be negative.");
    if (tables > 1 && !curves_.empty() && curves_.back().kind == CurveKind::line) {
      std::erase_if(in_sample_, [&](Index k) { return sources_[k] == column; });
    }
    if (kind == CurveKind::line && row[2] == 0) lines_.push_back({column, this->width(), count});
    curves_.push_back({column, kind, row[2], own, width, values.data() + next_value});
    for (Index k = 0; k < width; ++k) {
      if (tables == 1) in_sample_.push_back(std::ssize(sources_));
      sources_.push_back(column);
    }
    next_knot += count;
    next_value += tables * (count + 2) * width;
  }
  require(next_knot == knots.size() && next_value == values.size(),
          "'curves' do not match the knots and values.");
  require(values.cwiseAbs().maxCoeff() < 1e6, "'values' are too large.");
}

std::vector<Index> Encoding::coordinates_of(Index column) const {
  std::vector<Index> found;
  for (Index k = 0; k < width(); ++k) {
    const DerivedColumn* derived =
        sources_[k] < inputs_ ? nullptr : &derived_.columns()[sources_[k] - inputs_];
    if (derived ? derived->first == column || derived->second == column : sources_[k] == column) {
      found.push_back(k);
    }
  }
  return found;
}

std::vector<Index> Encoding::columns_of_levels() const {
  std::set<Index> found(sources_.begin(), sources_.end());
  for (const Line& line : lines_) found.erase(line.column);
  return {found.begin(), found.end()};
}

void Encoding::Curve::evaluate(double cell, Index table, double* out) const {
  const Index count = std::ssize(knots);
  const auto give = [&](Index row) { std::copy_n(values + row * width, width, out); };
  if (kind != CurveKind::line) {
    const Index knot = knot_below(knots, cell);
    const Index row = knots[knot] == cell ? knot : count + (cell == kMissingCell ? 1 : 0);
    give(row + table * (count + 2));
  } else if (!is_number_cell(cell)) {
    give(count + 1);
  } else {
    if (period > 0) cell -= period * std::floor(cell / period);
    const Index knot = knot_below(knots, cell);
    if (knot + 1 == count) return give(knot);
    const double share = std::max((cell - knots[knot]) / (knots[knot + 1] - knots[knot]), 0.0);
    const double* low = values + knot * width;
    for (Index k = 0; k < width; ++k) out[k] = low[k] + share * (low[k + width] - low[k]);
  }
}

RowMatrix Encoding::encode(const RowMatrix& given, bool as_trained) const {
  const RowMatrix cells = derived_.appended_to(given);
  const std::vector<Index> parts =
      as_trained && is_out_of_fold() ? parts_of_rows(Rows::dense("X", given), {kTableParts, turn_})
                                     : std::vector<Index>(cells.rows());
  RowMatrix out(cells.rows(), width());
  Index first = 0;
  for (const Curve& curve : curves_) {
    const Index first_trained = tables_of(curve.kind) - kTableParts;
    for (Index i = 0; i < cells.rows(); ++i) {
      const Index table = as_trained && first_trained >= 0 ? first_trained + parts[i] : 0;
      curve.evaluate(cells(i, curve.column), table, &out(i, first));
    }
    first += curve.width;
  }
  return out;
}

void CurveWriter::add(Index column, CurveKind kind, const std::vector<double>& knots,
                      const RowMatrix& values, double period) {
  curves_.insert(curves_.end(),
                 {static_cast<double>(column), static_cast<double>(kind), period,
                  static_cast<double>(knots.size()), static_cast<double>(values.cols())});
  knots_.insert(knots_.end(), knots.begin(), knots.end());
  values_.insert(values_.end(), values.data(), values.data() + values.size());
}

void CurveWriter::append(const CurveWriter& other) {
  curves_.insert(curves_.end(), other.curves_.begin(), other.curves_.end());
  knots_.insert(knots_.end(), other.knots_.begin(), other.knots_.end());
  values_.insert(values_.end(), other.values_.begin(), other.values_.end());
}

Parts::Values CurveWriter::parts() const {
  const Index count = std::ssize(curves_) / kCurveFields;
  return {{"curves", RowMatrix(RowMatrix::Map(curves_.data(), count, kCurveFields))},
          {"knots", RowVector(RowVector::Map(knots_.data(), std::ssize(knots_)))},
          {"values", RowVector(RowVector::Map(values_.data(), std::ssize(values_)))}};
}

}  // namespace randnet
