// The least-squares part of every readout:
//
//     loss(W) = ||T - H W||^2 = t - 2 <C, W> + <W, G W>,    W is m x q.
//
// With an intercept, H and T are centred, which leaves the intercept out of the penalty.
#pragma once

#include <memory>

#include "solver/dual_rows.hpp"
#include "solver/gram_operator.hpp"
#include "support/lazy.hpp"

namespace randnet {

enum class Penalty { none, ridge, nuclear, rank };

struct Stopping {
  double tolerance = 1e-6;  // on the relative duality gap
  int max_iterations = 200;
};

class Problem {
 public:
  // `precision` is that of H H', which is formed here if the moments hold rows. If `gram` is given,
  // the moments need no G of their own.
  Problem(const Context& context, std::shared_ptr<const Moments> moments, bool fit_intercept,
          Precision precision, std::unique_ptr<const GramOperator> gram = {});
  Problem(const Problem&) = delete;  // the system refers to its members
  Problem& operator=(const Problem&) = delete;

  [[nodiscard]] const Moments& moments() const { return *moments_; }
  [[nodiscard]] bool has_intercept() const { return has_intercept_; }
  [[nodiscard]] Index width() const { return moments_->width(); }
  [[nodiscard]] Index outputs() const { return moments_->outputs(); }
  [[nodiscard]] const Matrix& cross() const { return cross_.size() > 0 ? cross_ : moments_->cross; }
  [[nodiscard]] double energy() const { return energy_; }  // t
  [[nodiscard]] RowVector energies() const;                // of each output
  [[nodiscard]] const Vector& diagonal() const { return diagonal_; }
  [[nodiscard]] double trace() const { return diagonal_.sum(); }
  // As in Moments, but for the system.
  [[nodiscard]] double residue() const { return rows_ ? rows_->residue() : moments_->residue; }
  [[nodiscard]] double disturbance() const;
  // Whether G is good to nearly all the digits of float64.
  [[nodiscard]] bool is_precise() const { return disturbance() <= 1e-12 * trace(); }
  // The nuclear penalty gives W = 0 from here up.
  [[nodiscard]] double alpha_max(const Context& context) const;
  // The Frobenius norm of C, which is far quicker to find.
  [[nodiscard]] double cross_size() const { return cross_size_; }
  // Whether W = 0 under any penalty.
  [[nodiscard]] bool is_flat() const { return cross_size_ == 0; }
  // What H and T are measured from: their means, or zero without an intercept.
  [[nodiscard]] RowVector feature_origin() const;
  [[nodiscard]] RowVector target_origin() const;

  [[nodiscard]] Matrix apply(const Context& context, const Matrix& weights) const;  // G W
  [[nodiscard]] Matrix residual(const Context& context, const Matrix& weights) const {
    Matrix found = apply(context, weights);
    found = cross() - found;
    return found;
  }

  // With fewer rows than features, H H' stands in for G: it has the same nonzero eigenvalues.
  [[nodiscard]] bool is_dual() const { return rows_.has_value(); }
  // G, or H H' in the dual.
  [[nodiscard]] const GramOperator& system() const { return *system_; }
  // This problem's G less the rows that `part` holds. The problem must outlive it.
  [[nodiscard]] std::unique_ptr<const GramOperator> without(const Moments& part) const;
  [[nodiscard]] Index dimension() const { return system().size(); }
  // C, or T in the dual. A ridge solution divides them by the shifted system.
  [[nodiscard]] const Matrix& right_sides() const { return rows_ ? targets_ : cross(); }

  // Dual only.
  [[nodiscard]] const DualRows& rows() const { return *rows_; }
  bool sharpen_system(const Context& context) { return rows_->sharpen(context); }

 private:
  std::shared_ptr<const Moments> moments_;
  bool has_intercept_;
  Matrix cross_;  // empty if it is that of the moments
  double energy_ = 0;
  double cross_size_ = 0;
  Lazy<double> alpha_max_;
  Vector diagonal_;
  Symmetric uncentred_gram_;
  std::optional<DualRows> rows_;
  std::unique_ptr<const GramOperator> system_;
  Matrix targets_;  // with the roots of the weights
};

}  // namespace randnet
