// All that a least-squares readout needs to know about its rows. Moments add and subtract, which is
// the whole of streaming, merging, forgetting and cross-validation.
#pragma once

#include <optional>

#include "moments/feature_rows.hpp"
#include "support/symmetric.hpp"

namespace randnet {

// Sums are weighted, and taken about the weighted means.
struct Moments {
  double weight = 0;
  RowVector feature_mean;    // m
  RowVector target_mean;     // q
  RowVector target_squares;  // q: the diagonal of T'T
  // Fewer rows than features take less room than G, and allow the dual route. So either:
  std::optional<FeatureRows> rows;
  // or:
  Symmetric gram;  // G = H'H, m x m
  Matrix cross;    // C = H'T, m x q
  // What has disturbed G beyond float64's own rounding, each as the ridge of about that size:
  double rounding = 0;  // of the features to integers, which leaves with its rows
  double residue = 0;   // of float32 sums and of subtraction, which stays

  [[nodiscard]] double disturbance() const { return rounding + residue; }

  [[nodiscard]] Index width() const { return feature_mean.size(); }
  [[nodiscard]] Index outputs() const { return target_mean.size(); }

  // The diagonal of G.
  [[nodiscard]] RowVector feature_squares() const;

  // Throws unless the parts fit together.
  void validate() const;
};

// The moments of no rows, held as rows and as sums. The second has no G yet.
Moments no_moments(Index width, Index outputs);
Moments zero_sums(Index width, Index outputs);

// Centres `rows` and keeps them.
Moments hold_rows(FeatureRows rows);

// The same moments, held as sums.
Moments as_sums(const Context& context, const Moments& moments);

Moments add(const Context& context, const Moments& a, const Moments& b);

// Of features at two precisions. Any row may later be subtracted at the coarser, so all count its
// rounding.
Moments add(const Context& context, const Moments& a, Precision of_a, const Moments& b,
            Precision of_b);

// Throws if the moments show that `part` was not among the rows of `total`. The result takes over
// the memory of `part`.
Moments subtract(const Context& context, const Moments& total, Moments part);

// The same, but the result takes over the memory of the G of `part`, which keeps all else.
Moments subtract_in_place(const Context& context, const Moments& total, Moments& part);

// The same for a `part` that holds rows and a `total` that holds sums, but the result has no G.
Moments subtract_all_but_gram(const Context& context, const Moments& total, const Moments& part);

// With every weight multiplied by `factor`. A held row's falls no lower than `least`.
Moments faded(const Context& context, Moments moments, double factor, double least);

// Output j becomes output sources[j] of `moments`, or a column of zeros where that is negative.
Moments rearrange_outputs(Moments moments, const std::vector<Index>& sources);

}  // namespace randnet
