// The first step of the table layer: each column's cells become a few coordinates of about unit
// size. Every coordinate comes from a curve, which is a table of values at some knots.
#pragma once

#include <span>
#include <vector>

#include "features/table/derived.hpp"

namespace randnet {

// Rows fall in this many parts by a hash of their cells. The layer never sees the targets of part
// 0, and the other parts take turns in cross-fitting.
inline constexpr Index kTableParts = 5;

enum class CurveKind {
  line,    // numbers: straight between the knots, and level beyond them
  lookup,  // levels: each knot has its own values
  // Levels, with a table for each part to be trained on, made without its targets or those of part
  // 0. Predictions take the first table, which under the second kind is one more, of all rows.
  out_of_fold_lookup,
  cross_fitted_lookup
};

constexpr Index tables_of(CurveKind kind) {
  return kind < CurveKind::out_of_fold_lookup
             ? 1
             : kTableParts + (kind == CurveKind::cross_fitted_lookup ? 1 : 0);
}

// The parts "curves", "knots" and "values". A row of `curves` is the column that the curve reads,
// which may be derived, its kind, its period or 0, its number of knots, and its number of
// coordinates. In `values`, each table has a row for each knot, one for any other level, and one
// for a missing cell.
class Encoding {
 public:
  Encoding(const Parts& parts, Index inputs);

  [[nodiscard]] Index width() const { return std::ssize(sources_); }
  // Those that come from this column of the table, alone or with another.
  [[nodiscard]] std::vector<Index> coordinates_of(Index column) const;
  // The columns that have curves, but no line.
  [[nodiscard]] std::vector<Index> columns_of_levels() const;
  [[nodiscard]] bool is_out_of_fold() const { return std::ssize(in_sample_) < width(); }
  // The coordinates that are not out-of-fold, and so are the same in training and in prediction.
  // The line of a column of numbered levels is left out with their means, since it tells them
  // apart.
  [[nodiscard]] const std::vector<Index>& in_sample() const { return in_sample_; }

  struct Line {
    Index column, coordinate, knots;
  };
  // Those of the numbers and dates, without their cycles.
  [[nodiscard]] const std::vector<Line>& lines() const { return lines_; }

  // With `as_trained`, a row's own target never reaches its coordinates.
  [[nodiscard]] RowMatrix encode(const RowMatrix& given, bool as_trained) const;

 private:
  struct Curve {
    Index column;
    CurveKind kind;
    double period;
    std::span<const double> knots;
    Index width;
    const double* values;

    void evaluate(double cell, Index table, double* out) const;
  };

  Index inputs_;
  DerivedColumns derived_;
  std::vector<Curve> curves_;
  std::vector<Index> sources_, in_sample_;
  std::vector<Line> lines_;
  Index turn_;
};

// Collects curves into those parts.
class CurveWriter {
 public:
  // `values` has the curve's tables one below the other.
  void add(Index column, CurveKind kind, const std::vector<double>& knots, const RowMatrix& values,
           double period = 0);
  void append(const CurveWriter& other);
  [[nodiscard]] bool empty() const { return curves_.empty(); }
  [[nodiscard]] Parts::Values parts() const;

 private:
  std::vector<double> curves_, knots_, values_;
};

}  // namespace randnet
