#include "equations/collocation.hpp"

#include "support/blas.hpp"
#include "support/decompositions.hpp"

namespace randnet::equations {
namespace {

constexpr Index kPointsInTask = 64, kPointsAtOnce = 4096, kPointsForSize = 256;

// For so many points from `first` on: a column for each unknown, and the right sides.
Matrix rows_of(const Context& context, const SmoothUnits& units, const LinearEquation& equation,
               Index outputs, Index first, Index most) {
  const Rows points = Rows::dense("points", equation.points).slice(first, most);
  const Index width = units.size() + 1;
  Matrix rows(points.rows(), width * outputs + 1);
  rows.rightCols(1) = equation.right_sides.segment(first, points.rows());
  context.parallel_for(ceil_div(points.rows(), kPointsInTask), [&](Index task, int) {
    const Rows part = points.slice(task * kPointsInTask, kPointsInTask);
    const std::vector<RowMatrix> orders = units.by_order(part, equation.terms);
    RowMatrix sum = RowMatrix::Zero(part.rows(), width * outputs);
    for (Index column = 0; const Axes& axes : equation.terms) {
      const RowVector factors = units.factors(axes);
      for (Index j = 0; j < outputs; ++j) {
        const Vector own =
            equation.coefficients.col(column++).segment(first + task * kPointsInTask, part.rows());
        sum.middleCols(j * width, units.size()) +=
            own.asDiagonal() * orders[axes.size()] * factors.asDiagonal();
        if (axes.empty()) sum.col((j + 1) * width - 1) += own;
      }
    }
    rows.block(task * kPointsInTask, 0, part.rows(), sum.cols()) = sum;
  });
  return rows;
}

}  // namespace

Matrix solve_collocation(const Context& context, const SmoothUnits& units,
                         const std::vector<LinearEquation>& equations, Index outputs) {
  require(outputs > 0, "There are no outputs.");
  const Index unknowns = (units.size() + 1) * outputs;
  double count = 0;
  for (const auto& [points, terms, coefficients, right_sides] : equations) {
    require(coefficients.rows() == points.rows() && right_sides.size() == points.rows() &&
                coefficients.cols() == std::ssize(terms) * outputs && points.rows() > 0,
            "The parts of an equation do not fit together.");
    count += static_cast<double>(points.rows());
  }
  // With a ridge at the level of rounding, a plain QR factor does what an SVD would.
  Matrix factor = Matrix::Identity(unknowns + 1, unknowns + 1) * (kEpsilon * std::sqrt(count));
  for (const LinearEquation& equation : equations) {
    const Matrix some = rows_of(context, units, equation, outputs, 0, kPointsForSize);
    const double size =
        some.leftCols(unknowns).stableNorm() / std::sqrt(static_cast<double>(some.rows()));
    for (Index first = 0; size > 0 && first < equation.points.rows(); first += kPointsAtOnce) {
      update_triangular_factor(
          context, factor, rows_of(context, units, equation, outputs, first, kPointsAtOnce) / size);
    }
  }
  Vector readout = factor.col(unknowns).head(unknowns);
  const double one = 1;
  blas<double>().trsm("L", "U", "N", "N", BlasInt(unknowns), BlasInt(1), &one, factor.data(),
                      BlasInt(factor.rows()), readout.data(), BlasInt(unknowns));
  return readout.reshaped(units.size() + 1, outputs);
}

}  // namespace randnet::equations
