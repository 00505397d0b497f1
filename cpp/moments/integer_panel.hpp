// A panel of features rounded to 8 or 12 bits, whose products are summed exactly. So G is that of
// slightly rounded features, positive semidefinite, and has the same bits for any number of
// threads.
//
// On a grid (see levels.hpp) a row always rounds the same way, so subtracting it later is exact
// too. Features without one get theirs from their range in each block of rows.
#pragma once

#include <vector>

#include "moments/panel.hpp"

namespace randnet {

class IntegerPanel {
 public:
  using Scalar = float;
  // Rows are sorted by their steps within runs of this many blocks, and a panel holds whole runs.
  static constexpr Index kRunBlocks = 2 * kGroupBlocks;

  IntegerPanel(const Features& features, Index blocks, Index block_rows, int threads);

  // As in FloatPanel. Unless all features have grids, the weights must be equal.
  RowVector load(Index block, int worker, const Rows& x, const Vector& weights,
                 CrossSum<float>& cross);
  void set_mean_correction(Index block, const RowVector& row);
  void add_to(const Context& context, Index blocks, bool is_last, Moments& total);

 private:
  // A block of rows adds (steps' steps) * (levels' levels) - c'c + d'd to G, where c centres it and
  // d is its mean correction. On grids no sum can lose more digits than the rounding has, so G is
  // centred once, at the end.
  struct LoadedRows {
    Vector weights;  // of each row's products
    RowVector steps;
    double rounding = 0;
  };
  // Packed rows that one product takes. `scales` are the steps times the root of their weight.
  struct Segment {
    Index first, rows;
    RowVector scales;
  };

  RowVector load_on_grids(Index block, int worker, const Rows& x, const Vector& weights,
                          CrossSum<float>& cross);
  RowVector load_by_range(Index block, int worker, const Rows& x, const Vector& weights,
                          CrossSum<float>& cross);
  RowBlock<float> scratch_for(int worker, Index rows);
  std::vector<Segment> sort_into_segments(const Context& context, Index blocks);
  void add_corrected(const Context& context, Index blocks, Symmetric& gram) const;

  const Features& features_;
  bool has_grids_;
  RowVector block_scales_;  // of each feature
  PackedVectors levels_;
  std::vector<LoadedRows> blocks_;
  // Each block's centring and mean correction, and the same with the sign that they are added with.
  RowMatrix corrections_, signed_corrections_;
  std::vector<Buffer<float>> scratch_;  // one for each thread
};

}  // namespace randnet
