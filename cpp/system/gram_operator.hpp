// A Gram matrix as the solvers use it: something to multiply by, which need never be formed.
#pragma once

#include "support/symmetric.hpp"

namespace randnet {

class GramOperator {
 public:
  virtual ~GramOperator() = default;

  [[nodiscard]] virtual Matrix times(const Context& context, const Matrix& columns) const = 0;
  [[nodiscard]] virtual Vector diagonal() const = 0;
  // Formed in full, to be diagonalised.
  [[nodiscard]] virtual Matrix square(const Context& context) const = 0;
  // The matrix to factor. Unless is_stored(), it only approximates this operator, and its factor
  // serves as a preconditioner.
  [[nodiscard]] virtual const Symmetric& stored() const = 0;
  [[nodiscard]] virtual bool is_stored() const = 0;

  [[nodiscard]] Index size() const { return stored().size(); }
};

// In both of these, the matrix must outlive the operator.

class StoredGram final : public GramOperator {
 public:
  explicit StoredGram(const Symmetric& matrix) : matrix_(matrix) {}

  [[nodiscard]] Matrix times(const Context& context, const Matrix& columns) const override {
    return matrix_.times(context, columns);
  }
  [[nodiscard]] Vector diagonal() const override { return matrix_.diagonal(); }
  [[nodiscard]] Matrix square(const Context&) const override { return matrix_.square(); }
  [[nodiscard]] const Symmetric& stored() const override { return matrix_; }
  [[nodiscard]] bool is_stored() const override { return true; }

 private:
  const Symmetric& matrix_;
};

// G - R'R, which is the Gram matrix `whole` without the few `rows` R.
class DowndatedGram final : public GramOperator {
 public:
  DowndatedGram(const Symmetric& whole, RowMatrix rows) : whole_(whole), rows_(std::move(rows)) {}

  [[nodiscard]] Matrix times(const Context& context, const Matrix& columns) const override;
  [[nodiscard]] Vector diagonal() const override;
  [[nodiscard]] Matrix square(const Context& context) const override;
  [[nodiscard]] const Symmetric& stored() const override { return whole_; }
  [[nodiscard]] bool is_stored() const override { return false; }

 private:
  const Symmetric& whole_;
  RowMatrix rows_;
};

}  // namespace randnet
