// Cross-validation under a loss that needs passes: each fold has a solver of its own, which goes
// from alpha to alpha.
#pragma once

#include "losses/loss_solver.hpp"
#include "validation/held_out.hpp"

namespace randnet {

// Where the passes find their rows.
struct PassRows {
  RowVector origin;   // of the features
  Vector scales;      // that multiply the coefficients: the blocks' penalty scales, and a last 1
  double weight = 0;  // of all rows
  double most_bytes = 0;  // that may still be spent on features
};

// The pass for coefficients that are first multiplied by `scales`.
Pass with_scales(Pass pass, Vector scales);

class RefittedFolds {
 public:
  // Unless the set `has_all_rows`, a fold's pass is that of the whole less that of its test rows.
  RefittedFolds(const Context& context, const LossProblem& whole, const LossSolver& start,
                const ValidationSet& set, bool has_all_rows, PassRows rows);

  // The test rows of all folds, with a column of targets for each score.
  [[nodiscard]] const HeldOut& held() const { return held_; }
  [[nodiscard]] const Loss& loss() const { return folds_.front().solver.loss(); }
  [[nodiscard]] std::vector<Matrix> coefficients() const;
  // Summed over the training rows of the mean fold.
  [[nodiscard]] double training_loss(const Context& context);

  void start_from(const std::vector<Matrix>& coefficients);
  void set_widths(const RowVector& widths);
  // Gives the scores of the held rows.
  RowMatrix fit(const Context& context, Penalty penalty, double alpha);
  // The mean of twice the loss of such scores.
  [[nodiscard]] double error_of(RowMatrix scores) const;

 private:
  struct Fold {
    std::shared_ptr<const KeptRows> test;
    LossSolver solver;
    double alpha_share;
    Index first;  // among the held rows
  };

  std::vector<Fold> folds_;
  HeldOut held_;
  Vector scales_;
  bool are_apart_;  // whether the folds can run at once
};

}  // namespace randnet
