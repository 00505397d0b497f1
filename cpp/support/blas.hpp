// BLAS and LAPACK as function pointers, so that the wheel borrows SciPy's and ships none.
#pragma once

#include <functional>
#include <string>
#include <type_traits>

#include "support/types.hpp"

namespace randnet {

template <class T>
struct Routines {
  using Flag = const char*;
  using Size = const int*;
  using In = const T*;
  void (*gemm)(Flag, Flag, Size, Size, Size, In, In, Size, In, Size, In, T*, Size);
  void (*gemv)(Flag, Size, Size, In, In, Size, In, Size, In, T*, Size);
  void (*syrk)(Flag, Flag, Size, Size, In, In, Size, In, T*, Size);
  void (*trsm)(Flag, Flag, Flag, Flag, Size, Size, In, In, Size, T*, Size);
  void (*potrf)(Flag, Size, T*, Size, int*);
  void (*syevd)(Flag, Flag, Size, T*, Size, T*, T*, Size, int*, Size, int*);
  void (*gesdd)(Flag, Size, Size, T*, Size, T*, T*, Size, T*, Size, T*, Size, int*, int*);
  void (*gesvd)(Flag, Flag, Size, Size, T*, Size, T*, T*, Size, T*, Size, T*, Size, int*);
  void (*tpqrt)(Size, Size, Size, Size, T*, Size, T*, Size, T*, Size, T*, int*);
};

// Filled once, by load_blas, before any other use of the core.
template <class T>
Routines<T>& blas() {
  static Routines<T> routines{};
  return routines;
}

// Set once, on import. Both hold only for Apple's Accelerate.
struct BlasTraits {
  bool keeps_threads = false;    // they cannot be limited, but do not spin when idle
  bool has_matrix_unit = false;  // which multiplies floats faster than any kernel does integers
};

inline BlasTraits blas_traits;

// `find` gives the address of a routine with 32-bit integers from its name, such as "dgemm".
inline void load_blas(const std::function<void*(const std::string&)>& find) {
  const auto fill = [&](auto& routines, const std::string& prefix) {
    const auto set = [&](auto& pointer, const char* name) {
      pointer = reinterpret_cast<std::remove_reference_t<decltype(pointer)>>(find(prefix + name));
    };
    set(routines.gemm, "gemm");
    set(routines.gemv, "gemv");
    set(routines.syrk, "syrk");
    set(routines.trsm, "trsm");
    set(routines.potrf, "potrf");
    set(routines.syevd, "syevd");
    set(routines.gesdd, "gesdd");
    set(routines.gesvd, "gesvd");
    set(routines.tpqrt, "tpqrt");
  };
  fill(blas<float>(), "s");
  fill(blas<double>(), "d");
}

// A size as Fortran takes it: 32 bits, by address.
class BlasInt {
 public:
  explicit BlasInt(Index size) : value_(static_cast<int>(size)) {
    require(size <= std::numeric_limits<int>::max(),
            "A matrix is too large for BLAS and LAPACK's 32-bit sizes; use fewer hidden units.");
  }
  operator const int*() const { return &value_; }

 private:
  int value_;
};

}  // namespace randnet
