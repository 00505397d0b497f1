// Training rows: inputs, targets and positive weights.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "data/column_statistics.hpp"

namespace randnet {

struct Dataset {
  Rows inputs;
  Rows targets;
  std::optional<Rows> weights;  // one column; none means that every row weighs 1
  RowVector target_scales;      // empty, or what read_targets multiplies by; keys ignore it
  // 1 where a target is missing. `targets` has 0 there, and read_targets gives the `fill`, if any.
  std::optional<Rows> missing;
  RowVector fill;

  [[nodiscard]] Index rows() const { return inputs.rows(); }
  [[nodiscard]] Dataset slice(Index first, Index count) const;
  [[nodiscard]] Dataset select(const std::vector<Index>& chosen) const;
  [[nodiscard]] Vector read_weights() const;
  [[nodiscard]] RowMatrix read_targets() const;
  [[nodiscard]] RowMatrix read_missing() const;
};

// Beyond this, sums of squares and of their products overflow.
inline constexpr double kLargestValue = 1e100;

// Of the inputs. Throws unless they and the targets are finite, and safe to square.
ColumnStatistics checked_statistics(const Context& context, const Dataset& data);

// A hash of each row's values, the same for any number type, layout or position. Rows that share a
// key are copies, and are held out together. Class labels stay out of it: holding out one label of
// an input while training on its others would predict the wrong class every time.
std::vector<std::uint64_t> row_keys(const Context& context, const Dataset& data);

// The same of the inputs alone, on the calling thread.
std::vector<std::uint64_t> input_keys(const Rows& inputs);

// Rows fall in `count` parts by that hash. Part 0 is the honest hold-out: a layer that is drawn
// from targets never sees those of its rows, so that they can still choose alpha and calibrate.
struct Partition {
  Index count = 0;  // or 0 for a layer that has seen no targets
  Index turn = 0;   // the remainder of the hashes in part 0, which differs between a model's draws
};

std::vector<Index> parts_of_rows(const Rows& inputs, Partition partition);

}  // namespace randnet
