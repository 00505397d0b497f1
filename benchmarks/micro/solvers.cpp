#include "losses/kept_rows.hpp"
#include "micro.hpp"
#include "solver/admm.hpp"
#include "solver/conjugate_gradient.hpp"
#include "solver/newton.hpp"
#include "support/cholesky.hpp"
#include "support/decompositions.hpp"

namespace randnet::micro {
namespace {

constexpr Index kWidth = 2000;

Symmetric positive_definite() {
  const Matrix rows = Matrix::Random(kWidth / 2, kWidth);
  return Symmetric::of(gram(Context(1), rows) + Matrix::Identity(kWidth, kWidth));
}

// Ten iterations; the operations counted are those of the products with G.
void block_cg(benchmark::State& state) {
  const Context context(1);
  const Symmetric g = positive_definite();
  const Matrix b = Matrix::Random(kWidth, 10);
  const Operator apply = [&](const Matrix& x) { return g.times(context, x); };
  for ([[maybe_unused]] auto _ : state) {
    benchmark::DoNotOptimize(conjugate_gradient(context, apply, {}, b, 0 * b, 0, 10));
  }
  report_rate(state, 11 * 2.0 * kWidth * kWidth * 10, Precision::float64);
}

// The share is that of the float32 peak, also with integer products.
void cholesky32(benchmark::State& state, double slack) {
  const Symmetric g = positive_definite();
  for ([[maybe_unused]] auto _ : state) {
    benchmark::DoNotOptimize(Cholesky<float>::factor(Context(1), g, 10, slack));
  }
  report_rate(state, 1.0 * kWidth * kWidth * kWidth / 3, Precision::float32);
}

// The count is that of an SVD by way of QR, 6 m q^2 + 20 q^3, and of one product.
void shrinkage(benchmark::State& state) {
  const Matrix w = Matrix::Random(kWidth, state.range(0));
  for ([[maybe_unused]] auto _ : state) benchmark::DoNotOptimize(shrink(Context(1), w, 1));
  const auto q = static_cast<double>(state.range(0));
  report_rate(state, 8 * kWidth * q * q + 20 * q * q * q, Precision::float64);
}

// A cold solve to a gap of 1e-6, on a spectrum that decays like that of random features.
void newton_solve(benchmark::State& state) {
  const Context context(1);
  const Index outputs = state.range(0);
  Spectrum spectrum;
  spectrum.values = Vector::LinSpaced(kWidth, 1, kWidth).array().pow(-1.5);
  const Matrix targets = Matrix::Random(kWidth, outputs);
  spectrum.cross = spectrum.values.cwiseSqrt().asDiagonal() * targets;
  spectrum.total_squares = 2 * targets.squaredNorm();
  const double alpha = 2e-2 * spectral_norm(context, spectrum.cross);
  double steps = 0;
  for ([[maybe_unused]] auto _ : state) {
    steps = static_cast<double>(newton(context, spectrum, alpha, {}).duality_gaps.size());
  }
  state.counters["steps"] = steps;
  state.counters["step"] = {steps, benchmark::Counter::kIsIterationInvariantRate};
}

// One pass of a logistic loss over kept float features, with so many labels.
void loss_pass(benchmark::State& state) {
  constexpr Index kRows = 4096;
  const Context context(1);
  const Index outputs = state.range(0);
  const RowMatrix features = RowMatrix::Random(kRows, kWidth);
  const RowMatrix labels = (RowMatrix::Random(kRows, outputs).array() > 0).cast<double>();
  const KeptRows rows(context, {identity_map(kWidth), Precision::float32},
                      {Rows::dense("X", features), Rows::dense("y", labels)},
                      RowVector::Zero(kWidth), kInfinity);
  const LossQuery query{{LossKind::logistic, outputs}, 0.05 * Matrix::Random(kWidth + 1, outputs)};
  for ([[maybe_unused]] auto _ : state) benchmark::DoNotOptimize(rows.sums(context, query));
  report_rate(state, 4.0 * kRows * kWidth * static_cast<double>(outputs), Precision::float32);
}

BENCHMARK(loss_pass)->Arg(1)->Arg(10)->Arg(77);
BENCHMARK(block_cg);
BENCHMARK_CAPTURE(cholesky32, floats, 0);
BENCHMARK_CAPTURE(cholesky32, integers, 8);
BENCHMARK(shrinkage)->Arg(10)->Arg(159);
BENCHMARK(newton_solve)->Arg(10)->Arg(159);

}  // namespace
}  // namespace randnet::micro
