#include "fit/memory.hpp"

#include "support/text.hpp"

namespace randnet {

namespace {

// LAPACK counts its workspace in 32 bits: 2 k^2 numbers for eigenvectors, 4 k^2 for an SVD.
constexpr Index kLargestEigenproblem = 32'000;
constexpr Index kLargestSvd = 23'000;

// The route of a path of alphas, which takes at least the memory of one solve.
Route costliest_route(const Request& request, const Shape& shape) {
  if (request.wants_svd()) return Route::svd;
  if (request.search.is_per_output || shape.incomplete_rows > 0) return Route::eigen;
  return route_for_paths(shape.gram_size(), shape.outputs);
}

Index expected_folds(const Request& request, const Shape& shape, Index splits) {
  if (splits > 0 || !request.validates()) return splits;
  return std::min(request.folds.value_or(1), shape.rows);
}

// `systems` counts the folds and the whole.
double bytes_of(const Shape& shape, Route route, Index systems) {
  const auto size = static_cast<double>(shape.gram_size());
  const auto width = static_cast<double>(shape.width);
  const auto count = static_cast<double>(systems);
  const bool is_dual = shape.rows < shape.width;
  const double square = 8 * size * size;
  const double triangle = square / 2;

  const double moments = is_dual ? 8 * size * width : triangle;
  // Each fold also holds its test moments.
  const double held = (2 * count - 1) * moments + (is_dual ? count * triangle : 0);
  double work = count * triangle;
  if (route == Route::eigen) work = (2 + count) * square;
  if (route == Route::svd) work = 24 * size * width + 5 * square;
  // C, its copies in the eigenbasis and in each fold, W and the residual.
  return held + work + 24 * (count + 1) * width * static_cast<double>(shape.outputs);
}

}  // namespace

void require_feasible(const Request& request, const Shape& shape) {
  const Route route = costliest_route(request, shape);
  const Index largest = route == Route::svd ? kLargestSvd : kLargestEigenproblem;
  if (route == Route::subspace || shape.gram_size() <= largest) return;
  throw std::invalid_argument(
      text("These settings need a full decomposition of size ", shape.gram_size(),
           ", but LAPACK's limit is ", largest,
           ". Use fewer hidden units (n_hidden), or penalty='ridge' with a fixed alpha."));
}

double bytes_to_fit(const Request& request, const Shape& shape, Index splits) {
  const Index folds = expected_folds(request, shape, splits);
  if (request.needs_passes()) {
    // Copies of the coefficients: in the solver's history, in the tasks of a pass and in each fold.
    const Index size = shape.width * std::max(shape.outputs, request.quantiles.size());
    const Index numbers = std::min(40 * size, Index{1} << 24) + (30 + 4 * folds) * size;
    return bytes_of(shape, Route::subspace, 2) + 8 * static_cast<double>(numbers);
  }
  const bool rebuilds_folds = folds > kMostKeptFolds && shape.incomplete_rows == 0;
  return bytes_of(shape, costliest_route(request, shape), 1 + (rebuilds_folds ? 1 : folds));
}

// Each fold holds the incomplete rows' features, about ten numbers for each of their targets, and
// maybe factors.
double bytes_to_mask(const Request& request, const Shape& shape, Index splits) {
  if (shape.incomplete_rows == 0) return 0;
  const auto size = static_cast<double>(shape.gram_size());
  const auto outputs = static_cast<double>(shape.outputs);
  const double factors = outputs * size * size / 2;
  return 8 * static_cast<double>(1 + expected_folds(request, shape, splits)) *
         (static_cast<double>(shape.incomplete_rows) * (size + 10 * outputs) +
          (factors > kMostMaskFactors ? 0 : factors));
}

double bytes_to_add(const Shape& shape) {
  return bytes_of({shape.rows, shape.width, 1}, Route::subspace, 2);
}

}  // namespace randnet
