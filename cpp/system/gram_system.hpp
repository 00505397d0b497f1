// The systems whose unknowns are W: from moments that hold sums.
#pragma once

#include "system/system.hpp"

namespace randnet {

// The normal equations.
class GramSystem : public System {
 public:
  GramSystem(const Context& context, std::shared_ptr<const Moments> moments, bool fit_intercept);
  // `whole` less the few rows that `held_out` holds. Each product subtracts their part, so `rest`,
  // the moments of the other rows, needs no G. `whole` must outlive this.
  GramSystem(const Context& context, const System& whole, const Moments& held_out,
             std::shared_ptr<const Moments> rest);

  [[nodiscard]] Matrix apply(const Context& context, const Matrix& weights) const final {
    return gram_->times(context, weights);
  }
  [[nodiscard]] const GramOperator& matrix() const final { return *gram_; }

 private:
  void set_gram(const Context& context, std::unique_ptr<const GramOperator> gram);

  Symmetric uncentred_gram_;  // only without an intercept
  std::unique_ptr<const GramOperator> gram_;
};

// The same, but diagonalised from any F and Y with F'F = G and F'Y = C, such as the blocks of the
// triangular factor of [H T].
class QrSystem final : public GramSystem {
 public:
  QrSystem(const Context& context, std::shared_ptr<const Moments> moments, bool fit_intercept,
           Matrix features, Matrix targets)
      : GramSystem(context, std::move(moments), fit_intercept),
        features_(std::move(features)),
        targets_(std::move(targets)) {}

  [[nodiscard]] Spectrum diagonalise(const Context& context) const override {
    return svd_of(context, features_, targets_);
  }
  [[nodiscard]] bool uses_svd() const override { return true; }

 private:
  Matrix features_, targets_;
};

}  // namespace randnet
