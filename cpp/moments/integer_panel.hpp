// A panel of features rounded to 12 bits. 512 products of such numbers fit an int32, so each
// block's Gram matrix is exact: G is that of slightly rounded features, positive semidefinite, and
// has the same bits for any number of threads.
//
// Bounded activations share one fixed grid, so a row always rounds the same way and subtracting it
// later is exact too. Other columns get a grid from their range in each block.
#pragma once

#include <vector>

#include "kernels/integer_product.hpp"
#include "moments/panel.hpp"

namespace randnet {

class IntegerPanel {
 public:
  IntegerPanel(const Features& features, Index blocks, Index block_rows, int threads);

  // As in FloatPanel, but the weights must be equal.
  BlockSums load(Index block, int worker, const Rows& x, const Vector& weights,
                 const RowMatrix& targets);
  void link(Index block, const RowVector& row) { blocks_[block].link = row; }
  void add_to(const Context& context, Index blocks, Matrix& gram);
  void record_error(Moments& total) const { total.rounding = rounding_; }

 private:
  // Adds (steps' steps) * (levels' levels) - centring' centring + link' link to G.
  struct Block {
    PackedVectors levels;
    RowVector steps, centring, link;
    double rounding = 0;

    void add_tile(Index row_panel, Index col_panel, Matrix& gram) const;
  };

  const Features& features_;
  std::vector<Block> blocks_;
  std::vector<RowMatrixOf<float>> scratch_;  // one for each thread
  double rounding_ = 0;
};

}  // namespace randnet
