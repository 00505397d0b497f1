// The table of kernels that need no intrinsics, at the including file's register width.
#pragma once

#include "kernels/generic/convolutions.hpp"
#include "kernels/generic/float_products.hpp"
#include "kernels/generic/functions.hpp"
#include "kernels/generic/hadamard.hpp"
#include "kernels/generic/packing.hpp"
#include "kernels/generic/reading.hpp"
#include "kernels/generic/solver_loops.hpp"
#include "kernels/generic/table_units.hpp"

namespace randnet {
namespace {

template <class T>
constexpr FloatKernels<T> kFloatKernels{activate<T>,     exponentiate<T>,  hadamard<T>,
                                        thin_product<T>, round_to_grid<T>, scale_row<T>,
                                        decay<T>,        spread_masks<T>,  pool_patches<T>};

constexpr VectorKernels kVectorKernels{kFloatKernels<float>,
                                       kFloatKernels<double>,
                                       measure,
                                       pack_rows,
                                       pack_columns,
                                       gather_entries,
                                       add_rows,
                                       sum_rows,
                                       widen,
                                       hash_row,
                                       summarise,
                                       damped_sums,
                                       add_vectors_by<4>,
                                       rows_above,
                                       count_runs};

}  // namespace
}  // namespace randnet
