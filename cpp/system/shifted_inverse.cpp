#include "system/shifted_inverse.hpp"

#include <algorithm>

namespace randnet {

ShiftedInverse::ShiftedInverse(const Context& context, const System& system, double shift,
                               Digits digits)
    : shift_(shift) {
  const Symmetric& matrix = system.matrix().stored();
  const double least_pivot = std::max(1e-9, 1e3 * system.residue() / matrix.diagonal().mean());
  const double leeway = digits == Digits::few ? 0.02 : 1;
  // Refinement costs a few products with G for each output, which a float factorisation repays only
  // if the outputs are few.
  if (digits != Digits::all && matrix.size() >= 1000 + 20 * system.outputs() &&
      shift > 1e-8 * leeway * system.trace()) {
    if (beats_floats(Bits::sixteen)) {
      single_ = Cholesky<float>::factor(context, matrix, shift, kCholeskySlack);
    }
    if (!single_) single_ = Cholesky<float>::factor(context, matrix, shift);
    if (single_ && single_->least_pivot() > 1e-4 * leeway) return;
    single_.reset();
  }
  while (!(full_ = Cholesky<double>::factor(context, matrix, shift_))) {
    is_well_conditioned_ = false;
    shift_ = std::max({100 * shift_, 1e-12 * system.trace(), 1e-200});
    require(shift_ < 1e200, "The Gram matrix is not positive semidefinite.");
  }
  is_well_conditioned_ =
      is_well_conditioned_ && (full_->least_pivot() > least_pivot ||
                               shift > std::max(10 * system.residue(), 1e-9 * system.trace()));
}

}  // namespace randnet
