// Storage for large arrays, where first touching the memory can cost as much as the arithmetic.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <vector>

#include "support/types.hpp"

#if defined(__linux__)
#include <sys/mman.h>
#endif

namespace randnet {

// Asks for 2 MB pages, as NumPy does for its arrays. Many systems give them only on request.
inline void prefer_huge_pages([[maybe_unused]] void* data, [[maybe_unused]] std::size_t bytes) {
#if defined(__linux__)
  constexpr std::size_t kHugePage = std::size_t{1} << 21U;
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(data) % kHugePage;
  if (bytes < 2 * kHugePage) return;
  madvise(static_cast<std::byte*>(data) + skipped, bytes - skipped, MADV_HUGEPAGE);
#endif
}

// Its entries are not set.
template <class Dense = RowMatrix>
Dense large_matrix(Index rows, Index cols) {
  Dense matrix(rows, cols);
  prefer_huge_pages(matrix.data(), matrix.size() * sizeof(typename Dense::Scalar));
  return matrix;
}

// Aligns to a cache line, and leaves new numbers unset so that threads can share the first touch.
template <class T>
struct BufferAllocator {
  using value_type = T;
  static constexpr std::align_val_t kAlignment{64};

  T* allocate(std::size_t count) {
    void* data = ::operator new(count * sizeof(T), kAlignment);
    prefer_huge_pages(data, count * sizeof(T));
    return static_cast<T*>(data);
  }
  void deallocate(T* data, std::size_t /*count*/) { ::operator delete(data, kAlignment); }
  void construct(T* /*place*/) {}
  bool operator==(const BufferAllocator&) const = default;
};

template <class T>
using Buffer = std::vector<T, BufferAllocator<T>>;

}  // namespace randnet
