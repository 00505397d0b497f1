// Inner routines that no estimator calls directly, exposed so that each can be tested alone.
#include "bindings/bindings.hpp"
#include "kernels/integer_product.hpp"
#include "solver/admm.hpp"
#include "solver/conjugate_gradient.hpp"
#include "support/cholesky.hpp"

namespace randnet {
namespace {

// a b, for whole numbers held in floats.
RowMatrixOf<std::int32_t> multiply_integers(const RowMatrixOf<float>& a,
                                            const RowMatrixOf<float>& b, bool portable) {
  require(a.cols() == b.rows() && a.size() > 0 && b.size() > 0, "The shapes do not match.");
  PackedVectors rows;
  PackedVectors columns;
  rows.pack_rows(a);
  columns.pack_columns(b);
  RowMatrixOf<std::int32_t> product(rows.panels() * kLanes, columns.panels() * kLanes);
  IntegerTile tile;
  for (Index i = 0; i < rows.panels(); ++i) {
    for (Index j = 0; j < columns.panels(); ++j) {
      (portable ? integer_product_portable : integer_product)(rows, i, columns, j, tile, kLanes);
      for (Index k = 0; k < kLanes; ++k) {
        std::copy(tile[k].begin(), tile[k].end(), &product(i * kLanes + k, j * kLanes));
      }
    }
  }
  return product.topLeftCorner(a.rows(), b.cols());
}

void require_system(const Matrix& a, const Matrix& b) {
  require(a.rows() == a.cols() && a.rows() == b.rows() && b.size() > 0, "The shapes do not match.");
}

template <class T>
std::optional<Matrix> solve_shifted(const Context& context, const Matrix& a, double shift,
                                    const Matrix& b) {
  require_system(a, b);
  const auto factor = Cholesky<T>::factor(context, a, shift);
  return factor ? std::optional(factor->solve(context, b)) : std::nullopt;
}

}  // namespace

void bind_units(py::module_& module) {
  module.def("integer_product", &multiply_integers, WithoutGil());
  module.def("cholesky_solve", &solve_shifted<double>, WithoutGil());
  module.def("cholesky_solve_single", &solve_shifted<float>, WithoutGil());
  module.def(
      "shrink",
      [](const Context& context, const Matrix& matrix, double threshold) {
        return shrink(context, matrix, threshold).matrix;
      },
      WithoutGil());
  module.def(
      "conjugate_gradient",
      [](const Context& context, const Matrix& a, const Matrix& b, double tolerance, int steps) {
        require_system(a, b);
        const Operator apply = [&](const Matrix& x) { return multiply(context, a, x); };
        CgResult result = conjugate_gradient(context, apply, {}, b,
                                             Matrix::Zero(b.rows(), b.cols()), tolerance, steps);
        return std::tuple(std::move(result.solution), result.iterations, result.converged);
      },
      WithoutGil());
}

}  // namespace randnet
