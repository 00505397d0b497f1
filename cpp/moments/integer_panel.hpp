// A panel of features rounded to 8 or 12 bits, whose products are summed exactly. So G is that of
// slightly rounded features, positive semidefinite, and has the same bits for any number of
// threads.
//
// Bounded activations share one fixed grid, so a row always rounds the same way and subtracting it
// later is exact too. Other columns get a grid from their range in each block.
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
  void link(Index block, const RowVector& row);
  void add_to(const Context& context, Index blocks, Symmetric& gram);
  void finish(const Context& context, Moments& total) const;

 private:
  // A block adds (steps' steps) * (levels' levels) - centring' centring + link' link to G. On a
  // fixed grid no sum can lose more digits than the rounding has, so G is centred once, at the end.
  struct Block {
    Index rows = 0;
    RowVector steps;
    double rounding = 0;  // of the columns without a fixed grid
  };

  [[nodiscard]] bool has_fixed_grid() const {
    return features_.bounded_columns() == features_.width();
  }
  void add_group(Index first, Index count, Index i, Index j, Symmetric& gram) const;

  const Features& features_;
  PackedVectors levels_;
  std::vector<Block> blocks_;
  // Each block's centring and link, and the same with the sign that they are added with.
  RowMatrix corrections_, signed_corrections_;
  std::vector<Buffer<float>> scratch_;  // one for each thread
  double rounding_ = 0;
};

}  // namespace randnet
