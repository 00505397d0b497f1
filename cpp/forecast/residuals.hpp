// What a forecaster does with a network's residuals, in units of their windows' scales. NaN is a
// missing target.
#pragma once

#include "support/types.hpp"

namespace randnet::forecast {

// Least squares on these, with these weights, is a step from `predictions` towards the medians of
// the `targets`. So the fit needs only moments, and can go on in a stream.
std::pair<RowMatrix, Vector> working_targets(const RowMatrix& targets,
                                             const RowMatrix& predictions);

// The share of the held-out `predictions` that has the least absolute error.
double best_share(const RowMatrix& targets, const RowMatrix& predictions);

// The half-widths of intervals: a row for each of a fixed list of coverages, and a column for each
// step ahead. The held-out `residuals` are worth so many `independent` windows. With few, the
// widths lean towards those of a random walk.
RowMatrix width_table(const RowMatrix& residuals, double independent);
RowVector widths_at(const RowMatrix& table, double coverage);

}  // namespace randnet::forecast
