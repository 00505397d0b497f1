// A panel of features rounded to 8 or 12 bits, whose products are summed exactly. So G is that of
// slightly rounded features, positive semidefinite, and has the same bits for any number of
// threads.
//
// A bounded feature has a fixed grid, so a row always rounds the same way and subtracting it later
// is exact too. Any other gets a grid from its range in each block of rows.
#pragma once

#include <vector>

#include "moments/panel.hpp"

namespace randnet {

class IntegerPanel {
 public:
  using Scalar = float;

  IntegerPanel(const Features& features, Index blocks, Index block_rows, int threads);

  // As in FloatPanel, but the weights must be equal.
  RowVector load(Index block, int worker, const Rows& x, const Vector& weights,
                 CrossSum<float>& cross);
  void set_mean_correction(Index block, const RowVector& row);
  void add_to(const Context& context, Index blocks, Symmetric& gram);
  void finish(const Context& context, Moments& total) const;

 private:
  // A block of rows adds (steps' steps) * (levels' levels) - c'c + d'd to G, where c centres it and
  // d is its mean correction. On fixed grids no sum can lose more digits than the rounding has, so
  // G is centred once, at the end.
  struct LoadedRows {
    Index rows = 0;
    RowVector steps;
    double rounding = 0;  // of the columns without a fixed grid
  };

  void add_group(Index first, Index count, Index i, Index j, Symmetric& gram) const;

  const Features& features_;
  bool has_fixed_grid_;  // for every feature
  PackedVectors levels_;
  std::vector<LoadedRows> blocks_;
  // Each block's centring and mean correction, and the same with the sign that they are added with.
  RowMatrix corrections_, signed_corrections_;
  std::vector<Buffer<float>> scratch_;  // one for each thread
  double rounding_ = 0;
};

}  // namespace randnet
