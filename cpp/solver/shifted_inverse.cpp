#include "solver/shifted_inverse.hpp"

#include <algorithm>

namespace randnet {

ShiftedInverse::ShiftedInverse(const Context& context, const Problem& problem, double shift,
                               Digits digits)
    : shift_(shift) {
  const Symmetric& system = problem.system().stored();
  const double least_pivot = std::max(1e-9, 1e3 * problem.residue() / system.diagonal().mean());
  const double leeway = digits == Digits::few ? 0.02 : 1;
  // Refinement costs a few products with G for each output, which a float factorisation repays only
  // if the outputs are few.
  if (digits != Digits::all && system.size() >= 1000 + 20 * problem.outputs() &&
      shift > 1e-8 * leeway * problem.trace()) {
    if (beats_floats(Bits::sixteen)) {
      single_ = Cholesky<float>::factor(context, system, shift, kCholeskySlack);
    }
    if (!single_) single_ = Cholesky<float>::factor(context, system, shift);
    if (single_ && single_->least_pivot() > 1e-4 * leeway) return;
    single_.reset();
  }
  while (!(full_ = Cholesky<double>::factor(context, system, shift_))) {
    faithful_ = false;
    shift_ = std::max({100 * shift_, 1e-12 * problem.trace(), 1e-200});
    require(shift_ < 1e200, "The Gram matrix is not positive semidefinite.");
  }
  faithful_ = faithful_ && (full_->least_pivot() > least_pivot ||
                            shift > std::max(10 * problem.residue(), 1e-9 * problem.trace()));
}

}  // namespace randnet
