// A symmetric matrix held as its lower triangle: the Gram matrices.
#pragma once

#include "support/packed_vectors.hpp"
#include "support/triangle.hpp"

namespace randnet {

class Symmetric : public Triangle<double> {
 public:
  using Triangle::Triangle;

  static Symmetric zero(const Context& context, Index size);
  // Reads the lower triangle.
  static Symmetric of(const Matrix& square);
  [[nodiscard]] Matrix square() const;

  // The lower triangle column by column, as files hold it.
  static Symmetric from_columns(const Eigen::Ref<const Vector>& columns, Index size);
  [[nodiscard]] Vector columns() const;

  [[nodiscard]] Vector diagonal() const;
  void set_diagonal(const Vector& values);
  // The rows and columns from `first` on.
  [[nodiscard]] Symmetric principal(Index first, Index count) const;
  [[nodiscard]] bool is_finite() const;
  [[nodiscard]] Matrix times(const Context& context, const Matrix& right_sides) const;

  // These add below the diagonal only, and mirror() must follow the last of them.

  // Adds a'a. Float products are summed in double.
  template <class T>
  void add_gram(const Context& context, View<const T> a);
  // Adds to one tile the inner products of some entries of the vectors.
  void add_products(Index i, Index j, const PackedVectors& vectors, const double* scales,
                    Index first_entry, Index entries);
  void mirror();

 private:
  [[nodiscard]] Matrix times_few(const Context& context, const Matrix& right_sides) const;
};

}  // namespace randnet
