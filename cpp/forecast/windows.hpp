// From the steps before an origin to a row for the network, and from its outputs to forecasts.
//
// A window is explained in turn by covariates, seasons and a level, which give a base forecast. The
// network sees what they leave, in units of the window's own scale, and learns the base's errors.
// So one network serves series of any size, and any choice of covariates that are known ahead.
#pragma once

#include "forecast/collection.hpp"
#include "support/context.hpp"

namespace randnet::forecast {

struct WindowPlan {
  Index window = 0, horizon = 0;
  std::vector<Index> seasons;  // ascending
  Matrix pooled;               // see Changes; empty without covariates

  void validate() const;
  [[nodiscard]] Index covariates() const { return std::max<Index>(pooled.rows() - 1, 0); }
  [[nodiscard]] Index lags() const;
  [[nodiscard]] Index covariate_lags() const;
  [[nodiscard]] Index inputs() const;
};

// For each window, whether each covariate is known ahead.
using Known = Eigen::Ref<const RowMatrixOf<bool>>;

struct Windows {
  RowMatrixOf<float> inputs;
  RowMatrix targets;  // NaN where the future is
  RowMatrix bases;    // NaN if the window is empty
  Vector scales;      // 0 if the window is flat or empty
  Vector shifts;      // that are added before the logarithm, or NaN if none is taken
  Vector ceilings;    // of logarithms, beyond which they are undone along a tangent
  Eigen::ArrayX<bool> had_outliers;

  [[nodiscard]] RowMatrix forecasts(const RowMatrix& outputs) const;
};

Windows make_windows(const Context& context, const WindowPlan& plan, const Collection& collection,
                     std::span<const Index> origins, const Known& known);

Matrix pooled_changes(const Context& context, const WindowPlan& plan, const Collection& collection,
                      std::span<const Index> origins);

}  // namespace randnet::forecast
