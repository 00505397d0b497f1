#include "data/dataset.hpp"

#include <bit>
#include <iomanip>

#include "support/random.hpp"
#include "support/text.hpp"

namespace randnet {
namespace {

// A sum over the nonzero entries, so that neither their order nor stored zeros matter.
void add_entry_hashes(const Rows& rows, std::uint64_t seed, std::uint64_t* keys) {
  if (!rows.is_dense()) {
    return rows.for_each_entry([&](Index row, Index col, double value) {
      const std::uint64_t salt = (seed + static_cast<std::uint64_t>(col)) * kGoldenGamma;
      keys[row] += hash_entries(std::bit_cast<std::uint64_t>(value), salt);
    });
  }
  rows.for_each_dense_row([&](Index row, const double* values) {
    keys[row] += vector_kernels().hash_row(values, rows.cols(), seed);
  });
}

ColumnStatistics safe_to_square(ColumnStatistics statistics, const char* name) {
  Index column = 0;
  if (const double peak = statistics.peaks().maxCoeff(&column); peak > kLargestValue) {
    throw std::invalid_argument(text(name, " is too large to square: column ", column, " reaches ",
                                     std::setprecision(3), peak, ". Rescale it."));
  }
  const double span = (statistics.maximum - statistics.minimum).maxCoeff();
  if (0 < span && span < 1 / kLargestValue) {
    throw std::invalid_argument(
        text("The variation in ", name, " is too small to square. Rescale it."));
  }
  return statistics;
}

template <class Take>
Dataset part_of(const Dataset& data, const Take& take) {
  const auto of_any = [&](const std::optional<Rows>& rows) {
    return rows ? std::optional(take(*rows)) : std::nullopt;
  };
  return {take(data.inputs),  take(data.targets),   of_any(data.weights),
          data.target_scales, of_any(data.missing), data.fill};
}

}  // namespace

Dataset Dataset::slice(Index first, Index count) const {
  return part_of(*this, [&](const Rows& rows) { return rows.slice(first, count); });
}

Dataset Dataset::select(const std::vector<Index>& chosen) const {
  return part_of(*this, [&](const Rows& rows) { return rows.select(chosen); });
}

Vector Dataset::read_weights() const {
  if (!weights) return Vector::Ones(rows());
  return weights->read();
}

RowMatrix Dataset::read_targets() const {
  RowMatrix values = targets.read();
  if (missing && fill.size() > 0) values += missing->read() * fill.asDiagonal();
  if (target_scales.size() > 0) values.array().rowwise() *= target_scales.array();
  return values;
}

RowMatrix Dataset::read_missing() const {
  return missing ? missing->read() : RowMatrix::Zero(rows(), targets.cols());
}

ColumnStatistics checked_statistics(const Context& context, const Dataset& data) {
  require(data.rows() > 0, "There are no rows.");
  if (data.targets.layout() != Rows::Layout::labels) {
    safe_to_square(column_statistics(context, data.targets, std::nullopt), "y");
  }
  return safe_to_square(column_statistics(context, data.inputs, data.weights), "X");
}

std::vector<std::uint64_t> row_keys(const Context& context, const Dataset& data) {
  constexpr std::uint64_t kInputSeed = 1;
  constexpr std::uint64_t kTargetSeed = std::uint64_t{1} << 48U;
  constexpr std::uint64_t kMissingSeed = std::uint64_t{1} << 49U;
  std::vector<std::uint64_t> keys(data.rows(), kGoldenGamma);
  const Index step =
      data.inputs.is_dense() ? rows_per_read(data.inputs.cols() + data.targets.cols(), 64) : 4096;
  context.parallel_for(ceil_div(data.rows(), step), [&](Index index, int) {
    const Dataset block = data.slice(index * step, step);
    add_entry_hashes(block.inputs, kInputSeed, &keys[index * step]);
    if (block.targets.layout() != Rows::Layout::labels) {
      add_entry_hashes(block.targets, kTargetSeed, &keys[index * step]);
    }
    if (block.missing) add_entry_hashes(*block.missing, kMissingSeed, &keys[index * step]);
  });
  return keys;
}

std::vector<std::uint64_t> input_keys(const Rows& inputs) {
  // Labels are not part of a key, so these are never read.
  const Rows unread = Rows::labels({nullptr, 0, inputs.rows(), nullptr}, 1);
  return row_keys(Context(1), {inputs, unread});
}

std::vector<Index> parts_of_rows(const Rows& inputs, Partition partition) {
  const auto [count, turn] = partition;
  std::vector<Index> found;
  for (const std::uint64_t key : input_keys(inputs)) {
    const auto remainder = static_cast<Index>(key % static_cast<std::uint64_t>(count));
    found.push_back((remainder + count - turn % count) % count);
  }
  return found;
}

}  // namespace randnet
