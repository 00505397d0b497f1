#include "data/rows.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "data/cells.hpp"
#include "support/buffer.hpp"

namespace randnet {
namespace {

constexpr Index kRowsAhead = 2;

// The first position in [low, high) at which the ascending key(position) reaches `wanted`.
template <class Key>
Index first_at_least(Index low, Index high, Index wanted, const Key& key) {
  while (low < high) {
    const Index middle = low + (high - low) / 2;
    if (key(middle) < wanted) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

}  // namespace

Rows Rows::dense(const char* name, Numbers first_row, Index rows, Index row_step) {
  Rows result;
  result.name_ = name;
  result.values_ = first_row;
  result.source_rows_ = result.count_ = rows;
  result.cols_ = first_row.size;
  result.row_step_ = row_step;
  return result;
}

Rows Rows::dense(const char* name, const RowMatrix& matrix) {
  constexpr Index kStep = sizeof(double);
  const auto* data = reinterpret_cast<const std::byte*>(matrix.data());
  return dense(name, {data, kStep, matrix.cols(), convert<double>}, matrix.rows(),
               kStep * matrix.cols());
}

Rows Rows::cells(std::vector<Numbers> columns) {
  const auto differs = [&](const Numbers& column) { return column.size != columns[0].size; };
  require(!columns.empty() && std::ranges::none_of(columns, differs),
          "The columns differ in length.");
  Rows result = dense("X", {.size = std::ssize(columns)}, columns[0].size, 0);
  result.columns_ = std::make_shared<std::vector<Numbers>>(std::move(columns));
  return result;
}

Rows Rows::led_by(double value) const {
  Rows result = *this;
  result.lead_ = value;
  ++result.cols_;
  return result;
}

Rows Rows::sparse(const char* name, Layout layout, Index rows, Index cols, Numbers values,
                  Numbers indices, Numbers starts) {
  const Index lines = layout == Layout::by_row ? rows : cols;
  bool sound = starts.size == lines + 1 && starts.index(0) >= 0 &&
               starts.index(lines) <= std::min(values.size, indices.size);
  for (Index i = 0; sound && i < lines; ++i) sound = starts.index(i) <= starts.index(i + 1);
  require(sound, "The sparse matrix is malformed: its indptr does not match its entries.");
  Rows result = dense(name, values, rows, 0);
  result.layout_ = layout;
  result.cols_ = cols;
  result.indices_ = indices;
  result.starts_ = starts;
  return result;
}

Rows Rows::labels(Numbers codes, Index classes) {
  Rows result = dense("y", codes, codes.size, 0);
  result.layout_ = Layout::labels;
  result.cols_ = classes;
  return result;
}

double Rows::density() const {
  if (is_dense()) return 1;
  return static_cast<double>(values_.size) / static_cast<double>(source_rows_) /
         static_cast<double>(cols_);
}

bool Rows::repeats_entries() const {
  std::vector<Index> last_row(cols_, -1);
  bool repeats = false;
  for_each_entry(
      [&](Index row, Index col, double) { repeats |= std::exchange(last_row[col], row) == row; });
  return repeats;
}

Rows Rows::slice(Index first, Index count) const {
  Rows result = *this;
  result.first_ += first;
  result.count_ = std::min(count, count_ - first);
  return result;
}

Rows Rows::select(const std::vector<Index>& rows) const {
  require(std::is_sorted(rows.begin(), rows.end()), "Chosen rows must ascend.");
  require(rows.empty() || (rows.front() >= 0 && rows.back() < count_),
          "A row index is outside the data.");
  auto chosen = std::make_shared<std::vector<Index>>(rows);
  for (Index& row : *chosen) row = source_row(row);
  Rows result = *this;
  result.chosen_ = std::move(chosen);
  result.first_ = 0;
  result.count_ = std::ssize(rows);
  return result;
}

Rows Rows::columns(Index first, Index count, Index step) const {
  require(is_matrix() && first + (count - 1) * step < cols_, "The rows have no such columns.");
  Rows result = *this;
  result.values_ = {values_.data + first * values_.step, step * values_.step, count,
                    values_.converter};
  result.cols_ = count;
  result.first_col_ = first_col_ + first * col_step_;
  result.col_step_ = col_step_ * step;
  return result;
}

Rows Rows::thinned_columns() const {
  // It shares no factor with 2, 3 or 4, so as to meet every channel of an image.
  const Index step = cols_ / (6 * kMostSummarised) * 6 + (cols_ > 2 * kMostSummarised ? 5 : 1);
  return step > 1 && is_matrix() ? columns(0, ceil_div(cols_, step), step) : *this;
}

double Rows::checked(double value, Index row, Index col) const {
  if (std::isfinite(value)) return value;
  throw std::invalid_argument(
      std::string("Input ") + name_ + " contains " + (std::isnan(value) ? "NaN" : "infinity") +
      " at row " + std::to_string(source_row(row)) + ", column " +
      std::to_string(first_col_ + col * col_step_) + ". Drop or impute such values first" +
      (std::string_view(name_) == "X" ? ", or use an ELM with layer=\"table\"." : "."));
}

// The CPU's own prefetcher stops at each 4 KB, and cannot foresee chosen rows at all.
void Rows::prefetch_row(Index row) const {
  constexpr Index kLine = 64, kMostBytes = 8192;
  if (values_.step > Index{sizeof(double)}) return;
  const std::byte* start = values_.data + source_row(row) * row_step_;
  const Index bytes = std::min(values_.size * values_.step, kMostBytes);
  for (Index at = 0; at < bytes; at += kLine) __builtin_prefetch(start + at, 0, 2);
}

template <class T>
void Rows::read_dense_row(Index row, const RowVector& offset, const RowVector& scale,
                          double* buffer, T* out) const {
  const Index source = source_row(row);
  if (columns_) {
    for (Index col = 0; col < cols_; ++col)
      buffer[col] = cell_of_number((*columns_)[col].value(source));
  } else {
    const Index first = lead_ ? 1 : 0;
    if (lead_) buffer[0] = *lead_;
    if (row + kRowsAhead < count_) prefetch_row(row + kRowsAhead);
    values_.converter(values_.data + source * row_step_, values_.step, cols_ - first,
                      buffer + first);
  }
  const auto or_null = [](const RowVector& part) {
    return part.size() > 0 ? part.data() : nullptr;
  };
  if (float_kernels<T>().scale_row(buffer, or_null(offset), or_null(scale), cols_, out)) return;
  for (Index col = 0; col < cols_; ++col) buffer[col] = checked(buffer[col], row, col);
}

template <class T>
void Rows::read(RowBlock<T> out, const RowVector& offset, const RowVector& scale) const {
  RowVector row = RowVector::Zero(cols_);
  if (is_dense()) {
    for (Index i = 0; i < count_; ++i)
      read_dense_row(i, offset, scale, row.data(), out.row(i).data());
    return;
  }
  if (offset.size() > 0) row -= offset;
  if (scale.size() > 0) row.array() *= scale.array();
  for (Index i = 0; i < count_; ++i) out.row(i) = row.cast<T>();
  for_each_entry([&](Index i, Index j, double value) {
    if (offset.size() > 0) value -= offset[j];
    out(i, j) = static_cast<T>(scale.size() > 0 ? value * scale[j] : value);
  });
}

RowMatrix Rows::read() const {
  RowMatrix out = large_matrix(count_, cols_);
  read<double>(out);
  return out;
}

void Rows::for_each_entry(const std::function<void(Index, Index, double)>& visit) const {
  const auto visit_nonzero = [&](Index row, Index col, double value) {
    require(col >= 0 && col < cols_, "A sparse index or class number is outside the matrix.");
    if (value != 0) visit(row, col, checked(value, row, col));
  };
  if (layout_ == Layout::by_column) return visit_columns(visit_nonzero);
  if (is_dense()) {
    return for_each_dense_row([&](Index row, const double* values) {
      for (Index col = 0; col < cols_; ++col) visit_nonzero(row, col, values[col]);
    });
  }
  for (Index row = 0; row < count_; ++row) {
    const Index source = source_row(row);
    if (layout_ == Layout::labels) {
      visit_nonzero(row, values_.index(source), 1);
    } else {
      const Index end = starts_.index(source + 1);
      for (Index k = starts_.index(source); k < end; ++k) {
        visit_nonzero(row, indices_.index(k), values_.value(k));
      }
    }
  }
}

void Rows::for_each_dense_row(const std::function<void(Index, const double*)>& visit) const {
  RowVector buffer(cols_);
  for (Index row = 0; row < count_; ++row) {
    read_dense_row(row, {}, {}, buffer.data(), buffer.data());
    visit(row, buffer.data());
  }
}

void Rows::visit_columns(const std::function<void(Index, Index, double)>& visit) const {
  if (count_ == 0) return;
  const auto entry_row = [this](Index k) { return indices_.index(k); };
  const auto own_row = [this](Index row) { return source_row(row); };
  for (Index col = 0; col < cols_; ++col) {
    const Index end = starts_.index(col + 1);
    Index row = 0;
    for (Index k = first_at_least(starts_.index(col), end, source_row(0), entry_row);
         k < end && row < count_; ++k) {
      const Index source = entry_row(k);
      row = first_at_least(row, count_, source, own_row);
      for (; row < count_ && source_row(row) == source; ++row) visit(row, col, values_.value(k));
    }
  }
}

Index rows_per_read(Index cols, Index most) {
  return std::clamp((Index{1} << 21) / std::max(cols, Index{1}), Index{1}, most);
}

template void Rows::read(RowBlock<float>, const RowVector&, const RowVector&) const;
template void Rows::read(RowBlock<double>, const RowVector&, const RowVector&) const;

}  // namespace randnet
