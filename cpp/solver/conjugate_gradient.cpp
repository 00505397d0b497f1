#include "solver/conjugate_gradient.hpp"

#include "support/decompositions.hpp"

namespace randnet {

CgResult conjugate_gradient(const Context& context, const Operator& apply,
                            const Operator& preconditioner, const Matrix& right_sides, Matrix start,
                            double tolerance, int max_iterations) {
  CgResult result{std::move(start)};
  Matrix residual = right_sides - apply(result.solution);
  const Eigen::ArrayXd sizes = right_sides.colwise().norm();
  const Eigen::ArrayXd goals = tolerance * (sizes > 0).select(sizes, sizes.maxCoeff());
  Matrix search;  // P, with P'A P = I
  Matrix image;   // A P
  for (;; ++result.iterations) {
    result.converged = (residual.colwise().norm().transpose().array() <= goals).all();
    if (result.converged || result.iterations == max_iterations) break;

    Matrix next = preconditioner ? preconditioner(residual) : residual;
    if (search.cols() > 0) {
      gemm<double>(context, next, search, multiply(context, image.transpose(), next), -1, 1);
    }
    search = orthonormalize(context, std::move(next));
    image = apply(search);
    const Eigenpairs curvature = eigenpairs(context, multiply(context, search.transpose(), image));
    const Index kept = (curvature.values.array() > 0).count();
    if (kept == 0) break;
    const Matrix rotation = curvature.vectors.leftCols(kept) *
                            curvature.values.head(kept).cwiseSqrt().cwiseInverse().asDiagonal();
    search = multiply(context, search, rotation);
    image = multiply(context, image, rotation);

    const Matrix lengths = multiply(context, search.transpose(), residual);
    gemm<double>(context, result.solution, search, lengths, 1, 1);
    gemm<double>(context, residual, image, lengths, -1, 1);
  }
  return result;
}

}  // namespace randnet
