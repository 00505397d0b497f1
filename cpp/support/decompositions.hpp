// Eigenvalues, singular values and orthonormal bases, through LAPACK.
#pragma once

#include "support/products.hpp"

namespace randnet {

struct Eigenpairs {
  Vector values;  // descending
  Matrix vectors;
};

// Reads the lower triangle.
Eigenpairs eigenpairs(const Context& context, Matrix symmetric);
double largest_eigenvalue(const Context& context, Matrix symmetric);

// The thin decomposition a = left diag(values) right'.
struct Svd {
  Matrix left;
  Vector values;  // descending
  Matrix right;
};

Svd svd(const Context& context, const Matrix& a);
Vector singular_values(const Context& context, const Matrix& a);
// From their squares, so those under 1e-7 of the largest come out as zero.
Vector rough_singular_values(const Context& context, const Matrix& a);
double spectral_norm(const Context& context, const Matrix& a);

// How many singular values of a rows x cols matrix stand above rounding, by NumPy's rule.
Index numerical_rank(const Vector& values, Index rows, Index cols);

// An orthonormal basis for what `vectors` add to the orthonormal columns of `basis`. Directions
// that are dependent to about 1e-6 are dropped, so there may be fewer columns, or none.
Matrix orthonormalize(const Context& context, Matrix vectors, const Matrix& basis = {});

// Replaces the upper-triangular `factor` by the triangular factor of [factor; rows].
void update_triangular_factor(const Context& context, Matrix& factor, Matrix rows);

}  // namespace randnet
