#include "features/random_layer.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>

#include "data/sample_index.hpp"
#include "features/outliers.hpp"
#include "features/projected_map.hpp"

namespace randnet {
namespace {

// sigmoid(2 z) is tanh(z), shifted and scaled, and the sigmoid is the slope of softplus.
double stretch_of(Activation activation) {
  return activation == Activation::sigmoid || activation == Activation::softplus ? 2 : 1;
}

// The standard deviation of a unit's input. Nearly linear units generalise best, and the readout
// can still draw on their nonlinearity; but with one or two inputs the rows are dense enough to
// show fine detail.
double gain_of(Activation activation, const ColumnStatistics& inputs) {
  const auto varying = static_cast<double>(std::max(inputs.varying_columns(), Index{1}));
  return stretch_of(activation) * (0.7 + 2 / (varying * varying));
}

double automatic_weight_scale(const RandomLayerOptions& options, double gain, double row_length) {
  if (options.draw == WeightDraw::given) return 1;
  if (options.draw == WeightDraw::pairs) return stretch_of(options.activation);
  return gain * (options.draw == WeightDraw::uniform ? std::numbers::sqrt3 : 1) / row_length;
}

// A group number for each row: equal for equal targets, and ordered as the targets sort.
std::vector<Index> target_groups(const Rows& targets) {
  if (targets.layout() == Rows::Layout::labels) {  // without forming a column for each class
    std::vector<Index> groups = strata_of(targets);
    for (Index& group : groups) group = -group;
    return groups;
  }
  const RowMatrix values = targets.read();
  std::map<std::vector<double>, std::vector<Index>> members;
  for (Index i = 0; i < values.rows(); ++i) {
    members[{values.row(i).begin(), values.row(i).end()}].push_back(i);
  }
  std::vector<Index> groups(values.rows());
  Index group = 0;
  for (const auto& [target, rows] : members) {
    for (const Index row : rows) groups[row] = group;
    ++group;
  }
  return groups;
}

}  // namespace

std::vector<Index> rows_for_pairs(const Dataset& sample, Index turn) {
  const std::vector<Index> parts = parts_of_rows(sample.inputs, {kPairParts, turn});
  const std::vector<Index> groups = target_groups(sample.targets);
  std::vector<Index> all(sample.rows());
  std::iota(all.begin(), all.end(), 0);
  std::vector<Index> rows = all;
  std::erase_if(rows, [&](Index row) { return parts[row] == 0; });
  const auto differs = [&](Index row) { return groups[row] != groups[rows.front()]; };
  return std::ranges::any_of(rows, differs) ? rows : all;
}

Index automatic_units(double distinct_rows, Index inputs) {
  const double wanted = std::max(11 * std::sqrt(distinct_rows), 8 * static_cast<double>(inputs));
  return 64 * nearest_index(std::clamp(wanted, 512.0, 4096.0) / 64);
}

bool is_too_large_to_store(Index inputs, Index units) { return inputs * units > 100'000'000; }

double bytes_to_draw(WeightDraw draw, Index inputs, Index units, Index sampled_rows) {
  if (draw == WeightDraw::hadamard) return 64 * static_cast<double>(units);
  const Index rows = draw == WeightDraw::pairs ? sampled_rows : 0;
  return (draw == WeightDraw::orthogonal ? 48 : 16) * static_cast<double>(inputs) *
         static_cast<double>(std::max(units, rows));
}

RandomLayer draw_random_layer(const Context& context, const RandomLayerOptions& options,
                              const ColumnStatistics& inputs, const Dataset* sample) {
  const Index columns = inputs.mean.size();
  require(columns > 0 && options.units > 0, "A layer needs at least one input and one unit.");
  require(sample == nullptr || sample->inputs.cols() == columns, "The sample has other columns.");
  const bool trims = options.scaling == ScalingRule::automatic && sample != nullptr;
  const ColumnStatistics ordinary = trims ? without_outliers(inputs, *sample) : inputs;
  const Scaling scaling = resolve_scaling(options.scaling, ordinary);
  const auto length_of = [&](const ColumnStatistics& rows) {
    const double length = scaled_length(rows, scaling.offset, scaling.scale);
    // One row, or copies of one, has no scale to measure.
    return length < 1e-100 ? std::sqrt(static_cast<double>(columns)) : length;
  };
  const double length = length_of(ordinary);
  const double gain = gain_of(options.activation, inputs);
  const double scale = options.weight_scale.value_or(automatic_weight_scale(options, gain, length));
  const Draw draw{options.seed, columns, options.units, scale, options.image};

  // Steeper units need larger biases, or they would all switch at the centre of the data.
  const double spread =
      0.9 * std::max(stretch_of(options.activation), options.weight_scale.value_or(gain));
  RowVector bias = draw_bias(draw, options.activation, spread);
  RowMatrix weights;
  switch (options.draw) {
    case WeightDraw::given: weights = scale * options.given_weights; break;
    case WeightDraw::orthogonal: weights = draw_orthogonal(context, draw); break;
    case WeightDraw::hadamard: weights = draw_hadamard(draw); break;
    case WeightDraw::pairs: {
      require(sample != nullptr, "Pairs need a sample.");
      const Dataset pool = sample->select(rows_for_pairs(*sample, options.turn));
      RowMatrix rows(pool.rows(), columns);
      pool.inputs.read<double>(rows, scaling.offset, scaling.scale);
      PairedUnits units = draw_pairs(context, draw, rows, target_groups(pool.targets));
      weights = std::move(units.weights);
      bias = std::move(units.bias);
      break;
    }
    default: weights = draw_independent(context, draw, static_cast<Distribution>(options.draw));
  }
  if (!options.has_bias) bias.setZero();

  const bool is_hadamard = options.draw == WeightDraw::hadamard;
  Parts::Values parts{{"offset", scaling.offset},
                      {"scale", scaling.scale},
                      {"bias", std::move(bias)},
                      {"activation", kActivations.at(static_cast<std::size_t>(options.activation))},
                      {"direct_link", options.direct_link}};
  if (options.draw == WeightDraw::pairs) parts.merge(parts_for_turn(options.turn));
  parts.emplace(is_hadamard ? "signs" : "weights", std::move(weights));
  RowMatrix columns_spread(2, columns);
  columns_spread << ordinary.mean, (ordinary.squares / ordinary.weight).cwiseSqrt();
  return {make_map(is_hadamard ? "hadamard" : "dense", std::move(parts)), scale, scaling.rule,
          length_of(inputs), std::move(columns_spread)};
}

}  // namespace randnet
