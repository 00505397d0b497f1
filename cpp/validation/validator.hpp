// Ways to tell how well each alpha would do on rows that the fit has not seen.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "solver/masked_solver.hpp"
#include "validation/fold.hpp"
#include "validation/path_point.hpp"

namespace randnet {

class Validator {
 public:
  virtual ~Validator() = default;

  // `alphas` descend. Under a rank penalty each point has the given rank or, without one, its best.
  virtual std::vector<PathPoint> evaluate(const Context& context, std::span<const double> alphas,
                                          std::optional<Index> rank) = 0;
  // Ridge's mean squared error, with a row for each alpha and a column for each output.
  virtual Matrix errors_by_output(const Context& /*context*/, std::span<const double> /*alphas*/) {
    throw std::logic_error("This validator cannot tell the outputs apart.");
  }
  virtual HeldOut predict(const Context& context, const Strength& strength) = 0;
  // Lets evaluate stop at this duality gap, or at its own if that is larger. Returns whether that
  // can change its errors.
  virtual bool allow_gap(double /*leeway*/) { return false; }
  // The residual norm that the path would reach at this ridge, if one factorisation can tell.
  virtual std::optional<double> residual_norm_at(const Context& /*context*/, double /*ridge*/) {
    return std::nullopt;
  }

  // From now on, predict thins its rows to about this many scores.
  void limit_scores(Index most) { most_scores_ = most; }

  // Called when validation is over, to hand the whole problem's solver any factor that it can
  // reuse.
  virtual void share_factor() {}

  // Whether a further alpha costs so little that a search should look well past its best.
  [[nodiscard]] virtual bool is_cheap() const = 0;
  // Whether each call to evaluate starts from nothing, and so should get many alphas.
  [[nodiscard]] virtual bool rebuilds_each_call() const { return false; }

  static constexpr Index kUsualScores = 4'000'000;

 protected:
  [[nodiscard]] Index most_rows(const System& system) const {
    return ceil_div(most_scores_, system.outputs());
  }

 private:
  Index most_scores_ = kUsualScores;
};

// In each of these, `whole` solves the full problem. All arguments must outlive the validator.

// Exact for ridge; for the nuclear norm, the S of solver/newton.hpp is held fixed while a row is
// left out. Copies of a row are left out together. Not for a rank penalty.
std::unique_ptr<Validator> leave_one_out(const Context& context, PathSolver& whole,
                                         const ValidationSet& set);

// Leave-one-out for ridge in bounded memory, for very many outputs or an alpha for each.
std::unique_ptr<Validator> leave_one_out_in_blocks(const Context& context, PathSolver& whole,
                                                   const ValidationSet& set);

// Cross-validation on the plan's splits. `summed` may be null. If it holds the moments of the only
// split, they are not summed again.
std::unique_ptr<Validator> cross_validation(const Context& context, PathSolver& whole,
                                            const ValidationSet& set,
                                            std::unique_ptr<FoldMoments> summed);

// Cross-validation for many outputs, in a problem of so many `rows`. Only ridge's errors are exact.
std::unique_ptr<Validator> along_fixed_directions(const Context& context, PathSolver& whole,
                                                  const ValidationSet& set, Index rows);

// Cross-validation where targets are missing. Errors count the known cells alone.
std::unique_ptr<Validator> masked_folds(const Context& context, PathSolver& whole,
                                        MaskedSolver& masked, const ValidationSet& set,
                                        const Dataset& incomplete);
// GCV needs no rows, only their number. The set serves only predict, whose scores are not held out.
std::unique_ptr<Validator> generalized_cross_validation(PathSolver& whole,
                                                        const ValidationSet& set);

}  // namespace randnet
