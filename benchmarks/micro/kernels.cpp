// The layer and the moments, at the sizes of the tall MNIST job.
#include "features/convolution/draws.hpp"
#include "features/draw.hpp"
#include "micro.hpp"
#include "moments/accumulate.hpp"
#include "moments/integer_panel.hpp"
#include "support/blas.hpp"

namespace randnet::micro {
namespace {

constexpr Index kInputs = 784;
constexpr Index kUnits = 2000;
constexpr Index kRows = 2048;

std::shared_ptr<FeatureMap> units_of(const std::string& kind, const RowMatrix& projection,
                                     Index inputs, const std::string& activation) {
  return make_map(kind, {{"offset", RowVector(RowVector::Zero(inputs))},
                         {"scale", RowVector(RowVector::Ones(inputs))},
                         {kind == "dense" ? "weights" : "signs", projection},
                         {"bias", RowVector(RowVector::Zero(kUnits))},
                         {"activation", activation},
                         {"direct_link", false}});
}

// Scaling, projection and the cheapest activation.
void projection(benchmark::State& state, Precision precision, bool hadamard, double density = 1) {
  const Draw draw{0, kInputs, kUnits, 0.03, std::nullopt};
  const auto map =
      hadamard ? units_of("hadamard", draw_hadamard(draw), kInputs, "relu")
               : units_of("dense", draw_independent(Context(1), draw, Distribution::gaussian),
                          kInputs, "relu");
  const Features features = Features(map, precision).for_moments();
  const RowMatrix noise = RowMatrix::Random(kBlockRows, kInputs);
  const RowMatrix x = (noise.array().abs() <= density).select(noise, 0);
  RowMatrix wide(kBlockRows, kUnits);
  RowMatrixOf<float> narrow(kBlockRows, kUnits);
  for ([[maybe_unused]] auto _ : state) {
    features.is_single() ? features.compute<float>(Rows::dense("X", x), narrow)
                         : features.compute<double>(Rows::dense("X", x), wide);
  }
  state.SetItemsProcessed(state.iterations() * kBlockRows);
  if (hadamard) return;
  report_rate(state, 2 * density * kBlockRows * kInputs * kUnits, precision);
}

void hadamard_kernel(benchmark::State& state) {
  Buffer<float> values(1024, 0);
  const Buffer<float> signs(1024, 1);
  for ([[maybe_unused]] auto _ : state)
    float_kernels<float>().hadamard(values.data(), signs.data(), 1024);
  // Ten levels of adds and one of multiplies. It has no multiply-adds, so 50% would be its limit.
  report_rate(state, 11.0 * 1024, Precision::float32);
}

template <class T>
void run_activation(benchmark::State& state, Activation kind) {
  const RowMatrixOf<T> start = 2 * RowMatrixOf<T>::Random(4, kUnits);
  RowMatrixOf<T> block = start;
  const RowVectorOf<T> bias = RowVectorOf<T>::Zero(kUnits);
  for ([[maybe_unused]] auto _ : state) {
    float_kernels<T>().activate(kind, View<T>(block = start).strided(), bias.data());
  }
  state.SetItemsProcessed(state.iterations() * block.size());
}
void activation32(benchmark::State& state, Activation kind) { run_activation<float>(state, kind); }
void activation64(benchmark::State& state, Activation kind) { run_activation<double>(state, kind); }

// Both count the multiply-adds of the convolution alone, and not those of the pooling.
void convolutions(benchmark::State& state, bool of_series) {
  constexpr Index kCases = 16, kLength = 500, kSide = 28;
  RowMatrix x = RowMatrix::Random(kCases, of_series ? 1 + kLength : kSide * kSide);
  if (of_series) x.col(0).setConstant(kLength);
  const Rows rows = Rows::dense("X", x);
  const auto map = of_series ? draw_series_layer(Context(1), 0, series_units(1), 1, kLength, rows)
                             : draw_image_layer(Context(1), 0, kImageUnits, kSide, kSide, 1, rows);
  RowMatrixOf<float> out(kCases, map->width());
  for ([[maybe_unused]] auto _ : state) map->fill_single(rows, Arithmetic::float32, out);
  state.SetItemsProcessed(state.iterations() * kCases);
  const Index taps = map->width() / kSeriesFeatures * kSeriesKernels * kSeriesTaps * kLength;
  report_rate(state, 2 * kCases * (of_series ? static_cast<double>(taps) : map->multiply_adds()),
              Precision::float32);
}

// All of the moments, from given features: centring or rounding, packing, G and C.
void moments(benchmark::State& state, Precision precision) {
  const RowMatrix h = RowMatrix::Random(4 * kRows, kUnits);
  const RowMatrix t = RowMatrix::Random(4 * kRows, 10);
  const Dataset data{Rows::dense("X", h), Rows::dense("y", t), std::nullopt};
  for ([[maybe_unused]] auto _ : state) {
    benchmark::DoNotOptimize(
        accumulate(Context(1), Features(identity_map(kUnits), precision), data));
  }
  report_rate(state, 4.0 * kRows * kUnits * kUnits, precision);
}

// G alone, from a panel that is loaded, and what it replaces.
void gram_integers(benchmark::State& state, Precision precision) {
  const RowMatrix x = RowMatrix::Random(kBlockRows, 8);
  const Features features(units_of("dense", RowMatrix::Random(8, kUnits), 8, "tanh"), precision);
  const RowMatrix y = x.leftCols(1);
  const Vector weights = Vector::Ones(kBlockRows);
  IntegerPanel panel(features, kRows / kBlockRows, kBlockRows, 1);
  for (Index block = 0; block < kRows / kBlockRows; ++block) {
    CrossSum<float> cross(kUnits, Rows::dense("y", y), y, RowVector::Zero(1), weights);
    panel.load(block, 0, Rows::dense("X", x), weights, cross);
  }
  Moments sums = zero_sums(kUnits, 1);
  for ([[maybe_unused]] auto _ : state) panel.add_to(Context(1), kRows / kBlockRows, true, sums);
  report_rate(state, 1.0 * kRows * kUnits * kUnits, precision);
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
  report_rate(state, 1.0 * kRows * kUnits * kUnits, Precision::float32);
}

BENCHMARK_CAPTURE(projection, float64, Precision::float64, false);
BENCHMARK_CAPTURE(projection, float32, Precision::float32, false);
BENCHMARK_CAPTURE(projection, int16, Precision::int16, false);
BENCHMARK_CAPTURE(projection, int8, Precision::int8, false);
BENCHMARK_CAPTURE(projection, zero_skipping, Precision::float32, false, 0.2);
BENCHMARK_CAPTURE(projection, hadamard, Precision::float32, true);
BENCHMARK(hadamard_kernel);
BENCHMARK_CAPTURE(convolutions, series, true);
BENCHMARK_CAPTURE(convolutions, image, false);
BENCHMARK_CAPTURE(activation32, tanh, Activation::tanh);
BENCHMARK_CAPTURE(activation32, sigmoid, Activation::sigmoid);
BENCHMARK_CAPTURE(activation32, relu, Activation::relu);
BENCHMARK_CAPTURE(activation32, sin, Activation::sin);
BENCHMARK_CAPTURE(activation64, tanh, Activation::tanh);
BENCHMARK_CAPTURE(activation64, sigmoid, Activation::sigmoid);
BENCHMARK_CAPTURE(activation64, relu, Activation::relu);
BENCHMARK_CAPTURE(activation64, sin, Activation::sin);
BENCHMARK_CAPTURE(gram_integers, int8, Precision::int8);
BENCHMARK_CAPTURE(gram_integers, int16, Precision::int16);
BENCHMARK(gram_ssyrk);
BENCHMARK_CAPTURE(moments, float64, Precision::float64);
BENCHMARK_CAPTURE(moments, float32, Precision::float32);
BENCHMARK_CAPTURE(moments, int16, Precision::int16);
BENCHMARK_CAPTURE(moments, int8, Precision::int8);

}  // namespace
}  // namespace randnet::micro
