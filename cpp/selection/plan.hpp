// Where every "auto" of a readout is settled: the route, the memory, the precision and the
// validation. They follow from rules and never from timings, so a fit always gives the same result.
#pragma once

#include "selection/request.hpp"
#include "selection/splits.hpp"

namespace randnet {

class Plan {
 public:
  // The shape is known before the layer is drawn, so that a job too large is refused at once.
  Plan(Request request, Index rows, Index width, Index outputs)
      : request_(std::move(request)), rows_(rows), width_(width), outputs_(outputs) {}

  [[nodiscard]] Index width() const { return width_; }
  // The side of G, or of H H' if that is smaller.
  [[nodiscard]] Index dimension() const { return std::min(rows_, width_); }
  // Of a path of alphas. The solver leaves it for one fixed ridge, or if rounding defeats it.
  [[nodiscard]] Route route() const;
  // Throws if the route needs a larger decomposition than LAPACK can make.
  void require_feasible() const;

  // At the peak of a fit. `splits` counts the folds if they are known, and is 0 otherwise.
  [[nodiscard]] double bytes_to_fit(Index splits) const;
  // Beside that, for so many rows that lack a target.
  [[nodiscard]] double bytes_around_gaps(Index rows, Index splits) const;
  // At the peak of adding two sets of moments that have this shape together.
  [[nodiscard]] double bytes_to_add() const;

  // To try, fastest first: a fit moves to the next if rounding may have cost it accuracy.
  [[nodiscard]] std::vector<Precision> precisions(const FeatureMap& map,
                                                  const ColumnStatistics& inputs,
                                                  bool has_equal_weights) const;
  // From its first rows. A stream cannot go back over them, so it never starts at 8 bits.
  [[nodiscard]] Precision stream_precision(const FeatureMap& map, const ColumnStatistics& inputs,
                                           bool has_equal_weights) const;

  // The cheapest sound way to validate on a sample, whose rows are `data`.
  [[nodiscard]] Validation validation(const Context& context, const FeatureMap& map,
                                      const Moments& moments, const SampleIndex& sample,
                                      const Dataset& data) const;

 private:
  [[nodiscard]] double bytes(Route route, Index copies, Index outputs) const;
  [[nodiscard]] Index expected_folds(Index splits) const;
  [[nodiscard]] bool is_barely_regularised(double weight) const;

  Request request_;
  Index rows_, width_, outputs_;
};

}  // namespace randnet
