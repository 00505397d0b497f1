// The caller's matrix, read where it lies: any number type, any strides, dense or sparse.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "kernels/dispatch.hpp"
#include "support/types.hpp"

namespace randnet {

// Statistics take more memory than a few rows do, so where some columns can stand for all, as in a
// large image, about this many are taken.
inline constexpr Index kMostSummarised = Index{1} << 16;

// Converts `count` numbers that lie `step` bytes apart.
using Converter = void (*)(const std::byte* source, Index step, Index count, double* out);

template <class T>
void convert(const std::byte* source, Index step, Index count, double* out) {
  const auto at = [source](Index offset) {
    T value;
    std::memcpy(static_cast<void*>(&value), source + offset, sizeof(T));  // it may be unaligned
    return static_cast<double>(value);
  };
  constexpr auto kPacked = static_cast<Index>(sizeof(T));
  if (step == kPacked && std::is_same_v<T, float>) {
    vector_kernels().widen(source, count, out);
  } else if (step == kPacked) {  // a known step lets the loop vectorise
    for (Index i = 0; i < count; ++i) out[i] = at(i * kPacked);
  } else {
    for (Index i = 0; i < count; ++i) out[i] = at(i * step);
  }
}

// A one-dimensional array of any number type. Integers are exact up to 2^53.
struct Numbers {
  const std::byte* data = nullptr;
  Index step = 0;
  Index size = 0;
  Converter converter = nullptr;

  [[nodiscard]] double value(Index i) const {
    double out = 0;
    converter(data + i * step, step, 1, &out);
    return out;
  }
  [[nodiscard]] Index index(Index i) const { return static_cast<Index>(value(i)); }
};

// Owns nothing but a list of chosen rows; copies are cheap. Every read refuses NaN and infinity.
class Rows {
 public:
  enum class Layout { dense, by_row, by_column, labels };

  // `name` appears in errors. `first_row` describes row 0, and rows lie `row_step` bytes apart.
  static Rows dense(const char* name, Numbers first_row, Index rows, Index row_step);
  static Rows dense(const char* name, const RowMatrix& matrix);
  // Columns that lie apart, read as in cells.hpp: NaN and infinity are then cells like any other.
  static Rows cells(std::vector<Numbers> columns);
  // Dense rows with one more column in front, which has the same value in all.
  [[nodiscard]] Rows led_by(double value) const;
  // CSR or CSC, without repeated entries; CSC needs sorted indices.
  static Rows sparse(const char* name, Layout layout, Index rows, Index cols, Numbers values,
                     Numbers indices, Numbers starts);
  // Class numbers, read as one 0/1 column for each class.
  static Rows labels(Numbers codes, Index classes);

  [[nodiscard]] Index rows() const { return count_; }
  [[nodiscard]] Index cols() const { return cols_; }
  [[nodiscard]] Layout layout() const { return layout_; }
  [[nodiscard]] bool is_dense() const { return layout_ == Layout::dense; }
  [[nodiscard]] double density() const;
  // Whether some position is stored twice, which no other member allows.
  [[nodiscard]] bool repeats_entries() const;

  // Up to `count` rows, starting at `first`.
  [[nodiscard]] Rows slice(Index first, Index count) const;
  // `rows` ascends, and may repeat.
  [[nodiscard]] Rows select(const std::vector<Index>& rows) const;

  // The same rows, marked as differing from the one before in few cells. A map may then update its
  // products from row to row, so that a row's last digits depend on the others.
  [[nodiscard]] Rows as_walk() const {
    Rows marked = *this;
    marked.is_walk_ = true;
    return marked;
  }
  [[nodiscard]] bool is_walk() const { return is_walk_; }

  // Whether `columns` can be used: they are dense, and lie in one array.
  [[nodiscard]] bool is_matrix() const { return is_dense() && !columns_ && !lead_; }
  // `count` columns from `first` on, `step` apart.
  [[nodiscard]] Rows columns(Index first, Index count, Index step = 1) const;
  // Of a matrix with far more than kMostSummarised columns, at most about that many. Else all.
  [[nodiscard]] Rows thinned_columns() const;

  // out = (x - offset) * scale, rounded to T only at the end. An empty vector is left out.
  template <class T>
  void read(RowBlock<T> out, const RowVector& offset = {}, const RowVector& scale = {}) const;
  [[nodiscard]] RowMatrix read() const;

  // Calls visit(row, column, value) for each nonzero entry, in no fixed order.
  void for_each_entry(const std::function<void(Index, Index, double)>& visit) const;
  // Calls visit(row, its values) for each of the rows, which must be dense.
  void for_each_dense_row(const std::function<void(Index, const double*)>& visit) const;

 private:
  [[nodiscard]] Index source_row(Index row) const {
    return chosen_ ? (*chosen_)[first_ + row] : first_ + row;
  }
  [[nodiscard]] double checked(double value, Index row, Index col) const;
  void prefetch_row(Index row) const;
  // As read() does. `buffer` has room for a row, and may be `out`.
  template <class T>
  void read_dense_row(Index row, const RowVector& offset, const RowVector& scale, double* buffer,
                      T* out) const;
  void visit_columns(const std::function<void(Index, Index, double)>& visit) const;

  const char* name_ = "";
  Layout layout_ = Layout::dense;
  Index source_rows_ = 0, cols_ = 0, row_step_ = 0;
  Numbers values_, indices_, starts_;
  std::shared_ptr<const std::vector<Numbers>> columns_;  // of cells, in place of values_
  std::shared_ptr<const std::vector<Index>> chosen_;
  std::optional<double> lead_;
  bool is_walk_ = false;
  Index first_ = 0, count_ = 0;
  Index first_col_ = 0, col_step_ = 1;  // in the caller's matrix, for messages
};

// How many rows of this width make a block that stays small however wide they are.
Index rows_per_read(Index cols, Index most);

}  // namespace randnet
