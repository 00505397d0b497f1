// Ways to tell how well each alpha would do on rows that the fit has not seen.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "solver/solver.hpp"

namespace randnet {

struct PathPoint {
  double alpha = 0;
  double error = 0;  // held-out, the mean square over rows and outputs
  Index rank = 0;
  double residual_norm = 0;
  double nuclear_norm = 0;
  double least_ridge = 0;
  Vector singular_values;  // the nonzero ones
};

// Held-out predictions, for calibration. They all use the final model's mean target: under a strong
// penalty, the differences between the folds' means would outweigh the signal.
struct HeldOut {
  RowMatrix scores;
  RowMatrix targets;
  Vector weights;
  Index distinct_rows = 0;
  std::vector<Index> rows;  // positions in the data; empty if they are all its rows, in order

  // Makes each row stand for `emphasis` rows, unless that is empty.
  void emphasise(const Vector& emphasis);
};

class Validator {
 public:
  virtual ~Validator() = default;

  // `alphas` descend. Under a rank penalty each point has the given rank or, without one, its best.
  virtual std::vector<PathPoint> evaluate(const Context& context, std::span<const double> alphas,
                                          std::optional<Index> rank) = 0;
  virtual HeldOut predict(const Context& context, double alpha, Index rank) = 0;

  // Gives the whole problem's solver what it can reuse, when validation is over.
  virtual void pass_on() {}

  // Whether a further alpha costs so little that a search should look well past its best.
  [[nodiscard]] virtual bool is_cheap() const = 0;
  // Whether each call to evaluate starts from nothing, and so should get many alphas.
  [[nodiscard]] virtual bool forgets() const { return false; }
};

// Rows of a dataset, ascending. Without `train`, training is on all moments less the test rows'.
struct Split {
  std::vector<Index> test;
  std::optional<std::vector<Index>> train;
};

// The moments on both sides of a split. The training ones took over the memory of the other's G.
struct SummedSplit {
  std::vector<Index> test_rows;
  Moments test, train;
};

// More folds than this are rebuilt for each use, not kept in memory.
inline constexpr Index kMostKeptFolds = 10;

// In each of these, `whole` solves the full problem and `data` holds some or all of its rows. All
// arguments must outlive the validator.
//
// If `data` has more than its share of some kind of row, `emphasis` says how many times each row
// counts in errors and calibration, the least being 1. Otherwise it is empty.

// Exact for ridge; for the nuclear norm, S stays as it is while a row is out. Copies of a row go
// out together. Not for a rank penalty.
std::unique_ptr<Validator> leave_one_out(const Context& context, Solver& whole,
                                         const Features& features, const Dataset& data,
                                         const Vector& emphasis);

// `summed` may be null. It saves summing again, if it is the only split. The loss is a sum, so with
// `shares_alpha` a fold with half the weight is solved at half the alpha.
std::unique_ptr<Validator> cross_validation(const Context& context, Solver& whole,
                                            const Features& features, const Dataset& data,
                                            const Vector& emphasis,
                                            const std::vector<Split>& splits,
                                            std::unique_ptr<SummedSplit> summed,
                                            bool shares_alpha = false);

// Needs no rows, only the number of independent `observations`. `data` serves only predict, whose
// scores are not held out.
std::unique_ptr<Validator> generalized_cross_validation(Solver& whole, const Features& features,
                                                        const Dataset& data, double observations);

// A path's solutions need only be good enough to rank the alphas.
Estimate path_estimate(const Context& context, Solver& solver, double alpha);

// A point without its error. A rank penalty is applied at `rank`.
PathPoint describe(const Context& context, const Solver& solver, double alpha,
                   const Estimate& estimate, Index rank);

// errors[r - 1] is the error at rank r. Gives `rank`, or else the smallest with the least error.
Index choose_rank(const Vector& errors, std::optional<Index> rank);

// Scores of `weights`, fitted on `trained`, for `data`; `whole` gives the mean target.
HeldOut score_rows(const Context& context, const Problem& trained, const Problem& whole,
                   const Matrix& weights, const Features& features, const Dataset& data);

}  // namespace randnet
