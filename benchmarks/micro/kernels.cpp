// The layer and the moments, at the sizes of the tall MNIST job.
#include "kernels/hadamard.hpp"
#include "layer/draw.hpp"
#include "micro.hpp"
#include "moments/accumulate.hpp"
#include "moments/integer_panel.hpp"
#include "support/blas.hpp"

namespace randnet::micro {
namespace {

constexpr Index kInputs = 784;
constexpr Index kUnits = 2000;
constexpr Index kRows = 2048;

Peak peak_for(Precision precision) { return static_cast<Peak>(precision); }

// Scaling, projection and the cheapest activation.
void projection(benchmark::State& state, Precision precision, bool hadamard, double density = 1) {
  const Draw draw{0, kInputs, kUnits, 0.03, std::nullopt};
  auto layer = std::make_shared<Layer>(Layer{RowVector::Zero(kInputs),
                                             RowVector::Ones(kInputs),
                                             {},
                                             {},
                                             RowVector::Zero(kUnits),
                                             Activation::relu});
  if (hadamard) {
    layer->signs = draw_hadamard(draw);
  } else {
    layer->weights = draw_independent(Context(1), draw, Distribution::gaussian);
  }
  const Features features(layer, precision);
  const RowMatrix noise = RowMatrix::Random(kBlockRows, kInputs);
  const RowMatrix x = (noise.array().abs() <= density).select(noise, 0);
  RowMatrix wide(kBlockRows, kUnits);
  RowMatrixOf<float> narrow(kBlockRows, kUnits);
  for ([[maybe_unused]] auto _ : state) {
    features.is_single() ? features.compute<float>(Rows::dense("X", x), narrow)
                         : features.compute<double>(Rows::dense("X", x), wide);
  }
  state.SetItemsProcessed(state.iterations() * kBlockRows);
  if (!hadamard)
    report_rate(state, 2 * density * kBlockRows * kInputs * kUnits, peak_for(precision));
}

void hadamard_kernel(benchmark::State& state) {
  const HadamardTile<float> in = HadamardTile<float>::Random(kHadamardLanes<float>, 1024);
  HadamardTile<float> out = in;
  const std::vector<float> signs(1024, 1);
  for ([[maybe_unused]] auto _ : state) {
    signed_hadamard<float>(in, signs.data(), out);
    benchmark::DoNotOptimize(out.data());
  }
  // Ten levels of adds and one of multiplies. It has no multiply-adds, so 50% would be its limit.
  report_rate(state, 11.0 * static_cast<double>(in.size()), Peak::float32);
}

template <class T>
void run_activation(benchmark::State& state, Activation kind) {
  const RowMatrixOf<T> start = 2 * RowMatrixOf<T>::Random(4, kUnits);
  RowMatrixOf<T> block = start;
  for ([[maybe_unused]] auto _ : state) activate<T>(kind, block = start);
  state.SetItemsProcessed(state.iterations() * block.size());
}
void activation32(benchmark::State& state, Activation kind) { run_activation<float>(state, kind); }
void activation64(benchmark::State& state, Activation kind) { run_activation<double>(state, kind); }

void integer_kernel(benchmark::State& state, bool portable) {
  PackedVectors vectors;
  vectors.pack_columns((2047 * RowMatrixOf<float>::Random(kBlockRows, 6 * kLanes)).array().rint());
  IntegerTile tile;
  for ([[maybe_unused]] auto _ : state) {
    for (Index k = 0; k < 36; ++k) {
      (portable ? integer_product_portable : integer_product)(vectors, k % 6, vectors, k / 6, tile,
                                                              kLanes);
    }
  }
  report_rate(state, 2.0 * 36 * kLanes * kLanes * kBlockRows, Peak::int16);
}

// All of the moments, from given features: centring or rounding, packing, G and C.
void moments(benchmark::State& state, Precision precision) {
  const RowMatrix h = RowMatrix::Random(4 * kRows, kUnits);
  const RowMatrix t = RowMatrix::Random(4 * kRows, 10);
  const Dataset data{Rows::dense("X", h), Rows::dense("y", t), std::nullopt};
  for ([[maybe_unused]] auto _ : state) {
    benchmark::DoNotOptimize(accumulate(Context(1), Features(kUnits, precision), data));
  }
  report_rate(state, 4.0 * kRows * kUnits * kUnits, peak_for(precision));
}

// G alone, from a panel that is loaded, and what it replaces.
void gram_int16(benchmark::State& state) {
  const RowMatrix h = RowMatrix::Random(kBlockRows, kUnits);
  const Features features(kUnits, Precision::int16);
  IntegerPanel panel(features, kRows / kBlockRows, kBlockRows, 1);
  for (Index block = 0; block < kRows / kBlockRows; ++block) {
    panel.load(block, 0, Rows::dense("X", h), Vector::Ones(kBlockRows), h.leftCols(1));
    panel.link(block, RowVector::Zero(kUnits));
  }
  Matrix sum = Matrix::Zero(kUnits, kUnits);
  for ([[maybe_unused]] auto _ : state) panel.add_to(Context(1), kRows / kBlockRows, sum);
  report_rate(state, 1.0 * kRows * kUnits * kUnits, Peak::int16);
}

void gram_ssyrk(benchmark::State& state) {
  const MatrixOf<float> h = MatrixOf<float>::Random(kUnits, kRows);
  MatrixOf<float> sum = MatrixOf<float>::Zero(kUnits, kUnits);
  const float one = 1;
  const BlasInt units(kUnits);
  for ([[maybe_unused]] auto _ : state) {
    blas<float>().syrk("L", "N", units, BlasInt(kRows), &one, h.data(), units, &one, sum.data(),
                       units);
  }
  report_rate(state, 1.0 * kRows * kUnits * kUnits, Peak::float32);
}

BENCHMARK_CAPTURE(projection, float64, Precision::float64, false);
BENCHMARK_CAPTURE(projection, float32, Precision::float32, false);
BENCHMARK_CAPTURE(projection, int16, Precision::int16, false);
BENCHMARK_CAPTURE(projection, zero_skipping, Precision::float32, false, 0.2);
BENCHMARK_CAPTURE(projection, hadamard, Precision::float32, true);
BENCHMARK(hadamard_kernel);
BENCHMARK_CAPTURE(activation32, tanh, Activation::tanh);
BENCHMARK_CAPTURE(activation32, sigmoid, Activation::sigmoid);
BENCHMARK_CAPTURE(activation32, relu, Activation::relu);
BENCHMARK_CAPTURE(activation32, sin, Activation::sin);
BENCHMARK_CAPTURE(activation64, tanh, Activation::tanh);
BENCHMARK_CAPTURE(activation64, sigmoid, Activation::sigmoid);
BENCHMARK_CAPTURE(activation64, relu, Activation::relu);
BENCHMARK_CAPTURE(activation64, sin, Activation::sin);
BENCHMARK_CAPTURE(integer_kernel, tuned, false);
BENCHMARK_CAPTURE(integer_kernel, portable, true);
BENCHMARK(gram_int16);
BENCHMARK(gram_ssyrk);
BENCHMARK_CAPTURE(moments, float64, Precision::float64);
BENCHMARK_CAPTURE(moments, float32, Precision::float32);
BENCHMARK_CAPTURE(moments, int16, Precision::int16);

}  // namespace
}  // namespace randnet::micro
