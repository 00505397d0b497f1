// Sparse representation (Wright et al., 2009). With unit-length training rows D (n x d) and a test
// row x scaled to unit length, its code c solves
//
//     minimise  |x - D'c|^2 / 2 + alpha |c|_1,
//
// and a class's residual is |x - D'c| with only that class's entries of c kept.
#pragma once

#include <Eigen/SparseCore>
#include <vector>

#include "data/rows.hpp"
#include "support/context.hpp"

namespace randnet {

using DenseAtoms = Eigen::Ref<const RowMatrix>;
using SparseAtoms = Eigen::SparseMatrix<double, Eigen::RowMajor>;

// A row of zeros stays as it is.
RowMatrix unit_rows(const Rows& x);

struct CodingOptions {
  double alpha;
  Index max_steps;
};

struct ClassResiduals {
  RowMatrix lengths;  // rows x classes
  Vector reached;     // the alpha of each row's code, above the wanted one if the steps ran out
};

// The peak memory of class_residuals on this many rows.
double coding_bytes(const Context& context, Index atoms, Index columns, Index rows,
                    Index max_steps);

template <class Atoms>
ClassResiduals class_residuals(const Context& context, const Atoms& atoms,
                               const std::vector<Index>& labels, Index classes, const Rows& x,
                               const CodingOptions& options);

}  // namespace randnet
