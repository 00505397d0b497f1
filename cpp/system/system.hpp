// The least-squares part of every readout, as a solver sees it:
//
//     loss(W) = ||T - H W||^2 = t - 2 <C, W> + <W, G W>,    W is m x q.
//
// With an intercept, H and T are centred, which leaves the intercept out of the penalty. A solver
// works on matrix() and right_sides(), whose unknowns are W itself unless the system is dual.
#pragma once

#include <memory>

#include "moments/moments.hpp"
#include "support/lazy.hpp"
#include "system/gram_operator.hpp"
#include "system/spectrum.hpp"

namespace randnet {

class System {
 public:
  System(const System&) = delete;  // matrix() refers to its members
  System& operator=(const System&) = delete;
  virtual ~System() = default;

  [[nodiscard]] const Moments& moments() const { return *moments_; }
  [[nodiscard]] bool has_intercept() const { return has_intercept_; }
  [[nodiscard]] Index width() const { return moments_->width(); }
  [[nodiscard]] Index outputs() const { return moments_->outputs(); }
  // What H and T are measured from: their means, or zero without an intercept.
  [[nodiscard]] RowVector feature_origin() const;
  [[nodiscard]] RowVector target_origin() const;

  [[nodiscard]] const Matrix& cross() const { return cross_.size() > 0 ? cross_ : moments_->cross; }
  // t, the total sum of squares, and each output's part of it.
  [[nodiscard]] double total_squares() const { return total_squares_; }
  [[nodiscard]] RowVector output_squares() const;
  [[nodiscard]] const Vector& diagonal() const { return diagonal_; }  // of G
  [[nodiscard]] double trace() const { return diagonal_.sum(); }
  // The nuclear penalty gives W = 0 from this alpha up.
  [[nodiscard]] double alpha_max(const Context& context) const;
  // The Frobenius norm of C, which is far quicker to find than alpha_max.
  [[nodiscard]] double cross_norm() const { return cross_norm_; }
  // Whether C = 0, so that W = 0 under any penalty.
  [[nodiscard]] bool has_zero_cross() const { return cross_norm_ == 0; }

  [[nodiscard]] virtual Matrix apply(const Context& context,
                                     const Matrix& weights) const = 0;                 // G W
  [[nodiscard]] Matrix residual(const Context& context, const Matrix& weights) const;  // C - G W

  // The matrix and the right-hand sides: G and C, or in the dual H H' and T. The two matrices have
  // the same nonzero eigenvalues.
  [[nodiscard]] virtual const GramOperator& matrix() const = 0;
  [[nodiscard]] virtual const Matrix& right_sides() const { return cross(); }
  [[nodiscard]] Index dimension() const { return matrix().size(); }
  [[nodiscard]] virtual bool is_dual() const { return false; }
  // W from the unknowns. In the dual they are A, and W = H'A.
  [[nodiscard]] virtual Matrix to_weights(const Context& /*context*/, Matrix unknowns) const {
    return unknowns;
  }
  // The transpose of that map: in the dual, H times the columns.
  [[nodiscard]] virtual Matrix from_weights(const Context& /*context*/, Matrix columns) const {
    return columns;
  }

  // The system in its complete eigenbasis.
  [[nodiscard]] virtual Spectrum diagonalise(const Context& context) const;
  // Diagonalises matrix() and right_sides() after their projection on some orthonormal basis.
  [[nodiscard]] virtual Spectrum spectrum_of(const Context& context, Matrix projected,
                                             const Matrix& sides) const;
  // Whether diagonalise() takes an SVD of H, which does not square the condition number.
  [[nodiscard]] virtual bool uses_svd() const { return false; }
  // Changes to a more accurate form of the same system, or returns false if there is none.
  virtual bool refine(const Context& /*context*/) { return false; }

  // The rounding error of matrix(). Moments defines both measures for G.
  [[nodiscard]] virtual double residue() const { return moments_->residue; }
  [[nodiscard]] virtual double disturbance() const { return moments_->disturbance(); }
  // Whether matrix() is accurate to nearly all the digits of float64.
  [[nodiscard]] bool is_precise() const { return disturbance() <= 1e-12 * trace(); }

 protected:
  System(std::shared_ptr<const Moments> moments, bool fit_intercept);
  // Every constructor must end with this. If `cross` is empty, the moments' own C is used.
  void set_sums(Matrix cross, Vector diagonal);
  // The spectrum from the SVD of F, for any `features` F and `targets` Y with F'F = G and F'Y = C.
  // It resolves singular values down to eps times the largest, where G resolves only sqrt(eps).
  [[nodiscard]] Spectrum svd_of(const Context& context, const Matrix& features,
                                const Matrix& targets) const;

 private:
  std::shared_ptr<const Moments> moments_;
  bool has_intercept_;
  Matrix cross_;
  Vector diagonal_;
  double total_squares_ = 0, cross_norm_ = 0;
  Lazy<double> alpha_max_;
};

// C, about the means or else about zero.
Matrix cross_of(const Context& context, const Moments& moments, bool centred);

}  // namespace randnet
