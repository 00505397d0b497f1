// Inner routines that no estimator calls directly, exposed so that each can be tested alone.
#include "bindings/bindings.hpp"
#include "fit/plan.hpp"
#include "solver/admm.hpp"
#include "solver/conjugate_gradient.hpp"
#include "support/cholesky.hpp"

namespace randnet {
namespace {

// a b, for whole numbers held in floats. The rows of `a` and the columns of `b` are packed.
RowMatrix multiply_integers(const RowMatrixOf<float>& a, RowMatrixOf<float> b, int bit_count) {
  require(a.cols() == b.rows() && a.size() > 0 && b.size() > 0, "The shapes do not match.");
  const Bits bits = bit_count == 8 ? Bits::eight : Bits::sixteen;
  const Index most = std::max(a.rows(), b.cols());
  const std::vector<float> zeros(most, 0), ones(most, 1);
  const std::vector<double> scales(most, 1);
  std::vector<float> sums(most);
  PackedVectors rows(a.rows(), a.cols(), bits), columns(b.cols(), b.rows(), bits);
  rows.pack_rows(a, ones.data());
  columns.pack_columns(b, zeros.data(), ones.data(), kLargestInPair, sums.data(), 0, 0);
  RowMatrix product(a.rows(), b.cols());
  PackedVectors::multiply<double>(product, {rows, 0, scales.data()}, {columns, 0, scales.data()}, 0,
                                  a.cols(), PackedVectors::Output::set);
  return product;
}

void require_system(const Matrix& a, const Matrix& b) {
  require(a.rows() == a.cols() && a.rows() == b.rows() && b.size() > 0, "The shapes do not match.");
}

template <class T>
std::optional<Matrix> solve_shifted(const Context& context, const Matrix& a, double shift,
                                    const Matrix& b, double slack) {
  require_system(a, b);
  const auto factor = Cholesky<T>::factor(context, Symmetric::of(a), shift, slack);
  return factor ? std::optional(factor->solve(context, b)) : std::nullopt;
}

}  // namespace

void bind_units(py::module_& module) {
  module.def("integer_product", &multiply_integers, WithoutGil());
  module.def("held_out_rows", [](const Plan& plan) {
    std::vector<std::vector<Index>> tests(plan.splits.splits.size());
    std::ranges::transform(plan.splits.splits, tests.begin(), &Split::test);
    return tests;
  });
  module.def("cholesky_solve", &solve_shifted<double>, "context"_a, "a"_a, "shift"_a, "b"_a,
             "slack"_a = 0, WithoutGil());
  module.def("cholesky_solve_single", &solve_shifted<float>, "context"_a, "a"_a, "shift"_a, "b"_a,
             "slack"_a = 0, WithoutGil());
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
