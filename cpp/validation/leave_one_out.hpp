// The closed form for leaving a row out of a fit with a fixed ridge along each output direction.
#pragma once

#include "validation/row_basis.hpp"

namespace randnet {

class LeaveOneOut final : public Validator {
 public:
  // `rows` are relative to the means of the whole problem's moments. With a reader, which need not
  // outlive this call, their features may be left empty.
  LeaveOneOut(const Context& context, PathSolver& whole, const FeatureRows& rows,
              Vector importance_weights = {}, const FeatureReader& read_features = {});

  std::vector<PathPoint> evaluate(const Context& context, std::span<const double> alphas,
                                  std::optional<Index> rank) override;
  HeldOut predict(const Context& context, const Strength& strength) override;
  [[nodiscard]] bool is_cheap() const override { return true; }

  // Target less prediction for some groups, each left out of a fit with the estimate's ridges.
  [[nodiscard]] Matrix residual(const Context& context, const Estimate& estimate, Index first,
                                Index count) const;
  // A group's features in the resolved part of the eigenbasis.
  [[nodiscard]] Vector features(Index group) const;

 private:
  // What each estimate leaves unfitted, side by side, so that U is read once for them all.
  struct Filters {
    std::span<const Estimate> estimates;
    Matrix damping, unfitted;
  };

  [[nodiscard]] Filters filters_of(const Context& context,
                                   std::span<const Estimate> estimates) const;
  // For each estimate, the groups' left-out residuals along its directions.
  [[nodiscard]] std::vector<Matrix> residuals(const Context& context, const Filters& filters,
                                              Index first, Index count) const;

  PathSolver& whole_;
  RowMatrix targets_;  // of each row, from the problem's origin
  Vector weights_, importance_weights_;
  RowBasis rows_;
  Matrix group_targets_;
  double error_within_groups_ = 0;  // the squared error that no prediction can remove
  Matrix projected_targets_;        // U'T
  Matrix outside_residual_;
};

}  // namespace randnet
