// U: the rows in the eigenbasis, scaled so that their weighted columns are orthonormal. It is all
// that leaving a row out needs to know of the features.
#pragma once

#include "validation/validator.hpp"

namespace randnet {

// Gives the features, relative to the moments' means, of some rows whose numbers ascend.
using FeatureReader = std::function<RowMatrix(const std::vector<Index>&)>;

// Rows with one key are a group. Groups are numbered in the order of their first rows.
struct RowBasis {
  // If the whole problem is a dual, these must be its own rows, and none is read.
  RowBasis(const Context& context, PathSolver& whole, const std::vector<std::uint64_t>& keys,
           const Vector& row_weights, const Vector& importance_weights,
           const FeatureReader& read_features);

  [[nodiscard]] Index groups() const { return weights.size(); }
  // One minus the leverage of some groups, for each column of `damping`.
  [[nodiscard]] Matrix leverage_complement(const Context& context, const Matrix& damping,
                                           Index first, Index count) const;
  // ridge / (eigenvalue + ridge), for each eigenvalue.
  [[nodiscard]] Vector damping(double ridge) const;
  // Each group's weight over that of all other rows, or 0 without an intercept.
  [[nodiscard]] Vector own_shares(const System& system) const;

  std::vector<Index> group_of, firsts;
  Vector weights;
  Vector error_weights;  // in errors: the weights times their importance weights
  Vector values;         // the resolved eigenvalues
  RowMatrix basis;
  Vector outside_leverage;  // exactly zero where least squares fits the row

 private:
  [[nodiscard]] Matrix leverages(const Context& context, const Matrix& damping, Index first,
                                 Index count) const;
};

// Computes the features of `data`, or reads them from the moments if those hold rows.
FeatureReader feature_reader(const Context& context, const Moments& moments,
                             const Features& features, const Dataset& data);

}  // namespace randnet
