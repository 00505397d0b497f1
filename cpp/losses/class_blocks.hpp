// Once classes are nearly separated, a score's curvature sits on the few rows at its class's
// border, and c G is a poor model of its Hessian. Along the leading directions of G and the
// intercept, this sums and factors each score's own Hessian: a block Jacobi preconditioner.
#pragma once

#include "losses/kept_rows.hpp"
#include "losses/preconditioner.hpp"
#include "support/cholesky.hpp"
#include "support/lazy.hpp"

namespace randnet {

// Of more rows than this, a sample is enough.
inline constexpr Index kMostCurvatureRows = Index{1} << 17;

// Rows that stand for all, with the scales of `with_scales`.
struct CurvatureRows {
  CurvatureRows(std::shared_ptr<const KeptRows> rows, Vector weights, Vector scales)
      : rows(std::move(rows)), weights(std::move(weights)), scales(std::move(scales)) {}

  std::shared_ptr<const KeptRows> rows;
  Vector weights, scales;
  Lazy<RowMatrixOf<float>> coordinates;  // along the axes of ClassBlocks
};

class ClassBlocks {
 public:
  // Gives nothing if the features are constant, or rounding spoils a factor.
  static std::optional<ClassBlocks> at(const Context& context, const Preconditioner& preconditioner,
                                       const CurvatureRows& sample, const Loss& loss,
                                       const Matrix& coefficients, double ridge,
                                       bool has_intercept);

  // `sides` have the shape of the coefficients.
  [[nodiscard]] Matrix times(const Context& context, Matrix sides) const;

 private:
  ClassBlocks(Preconditioner::Inverse rest, Matrix axes, RowVector totals, double common_ridge)
      : rest_(std::move(rest)),
        axes_(std::move(axes)),
        totals_(std::move(totals)),
        common_ridge_(common_ridge) {}

  Preconditioner::Inverse rest_;
  Matrix axes_;       // the leading directions at unit variance, and the intercept
  RowVector totals_;  // of each score's curvature
  // A softmax ignores what all scores have in common, so only this ridge curves it. Otherwise 0.
  double common_ridge_;
  std::vector<std::optional<Cholesky<double>>> factors_;
};

}  // namespace randnet
