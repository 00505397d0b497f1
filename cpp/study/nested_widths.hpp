// Readouts on the first w features, for many w, from one pass over the rows.
//
// If [H T] = Q [R Z], the first w columns of H have the factor R[:w, :w] and the targets Z[:w]. A
// least-squares fit at any width is then a back substitution. So is a ridge fit, once the rows
// sqrt(alpha) I have been folded into the factor.
#pragma once

#include <span>

#include "solver/estimate.hpp"

namespace randnet {

class NestedWidths {
 public:
  // The inputs of `data` are the features. The penalty is ridge or the nuclear norm.
  NestedWidths(const Context& context, const Dataset& data, Penalty penalty, bool fit_intercept,
               const Stopping& stopping);

  // Scores for the rows of `features`, with q columns for each width or alpha. An alpha of 0 gives
  // the pseudoinverse.
  [[nodiscard]] Matrix by_width(const Context& context, const Rows& features,
                                std::span<const Index> widths, double alpha) const;
  [[nodiscard]] Matrix by_alpha(const Context& context, const Rows& features, Index width,
                                std::span<const double> alphas) const;

  // An alpha that leaves little or nothing of the fit at this width.
  [[nodiscard]] double strong_alpha(const Context& context, Index width) const;

 private:
  [[nodiscard]] Index units() const { return feature_origin_.size(); }
  [[nodiscard]] Index outputs() const { return target_origin_.size(); }
  void check(const Rows& features, std::span<const Index> widths) const;
  [[nodiscard]] Spectrum spectrum(const Context& context, Index width) const;
  [[nodiscard]] Matrix penalised(const Context& context, const Spectrum& spectrum,
                                 double alpha) const;
  [[nodiscard]] Matrix scores(const Context& context, const Rows& features,
                              const Matrix& weights) const;

  Penalty penalty_;
  Stopping stopping_;
  Matrix factor_;
  Matrix few_rows_;  // [H T] itself if it is smaller than its factor, for a cheaper SVD
  RowVector feature_origin_, target_origin_;
};

}  // namespace randnet
