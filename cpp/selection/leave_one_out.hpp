// The closed form for leaving a row out of a fit with a fixed ridge along each output direction.
#pragma once

#include "selection/validator.hpp"

namespace randnet {

class LeaveOneOut final : public Validator {
 public:
  // Gives the features of some of the rows, whose numbers ascend.
  using FeatureReader = std::function<RowMatrix(const std::vector<Index>&)>;

  // `rows` are relative to the means of the whole problem's moments. With a reader, which need not
  // outlive this call, their features may be left empty.
  LeaveOneOut(const Context& context, Solver& whole, const FeatureRows& rows, Vector emphasis = {},
              const FeatureReader& read_features = {});

  std::vector<PathPoint> evaluate(const Context& context, std::span<const double> alphas,
                                  std::optional<Index> rank) override;
  HeldOut predict(const Context& context, double alpha, Index rank) override;
  [[nodiscard]] bool is_cheap() const override { return true; }

  // Rows with one key are a group. Groups are numbered in the order of their first rows.
  [[nodiscard]] Index groups() const { return group_weights_.size(); }
  // Target less prediction for some groups, each left out of a fit with the estimate's ridges.
  [[nodiscard]] Matrix residual(const Context& context, const Estimate& estimate, Index first,
                                Index count) const;
  // A group's features in the resolved part of the eigenbasis.
  [[nodiscard]] Vector features(Index group) const;

 private:
  std::vector<Index> group_rows(const FeatureRows& rows);
  // U squared times `damping`, a block at a time so that the square is never held whole.
  [[nodiscard]] Matrix leverages(const Context& context, const Matrix& damping, Index first,
                                 Index count) const;
  // For each estimate, the groups' left-out residuals along its directions.
  [[nodiscard]] std::vector<Matrix> residuals(const Context& context,
                                              std::span<const Estimate> estimates, Index first,
                                              Index count) const;

  Solver& whole_;
  RowMatrix targets_;  // of each row, from the problem's origin
  Vector weights_, emphasis_;
  std::vector<Index> group_of_;
  Vector group_weights_;
  Matrix group_targets_;
  Vector group_influence_;    // in errors: the weights with their emphasis
  double spread_within_ = 0;  // the squared error that no prediction can remove
  Vector values_;
  RowMatrix basis_;           // U without the roots of the weights
  Matrix projected_targets_;  // U'T
  Matrix outside_residual_;
  Vector outside_leverage_;
};

}  // namespace randnet
