// Ways to tell how well each alpha would do on rows that the fit has not seen.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "solver/fixed_directions.hpp"
#include "solver/solver.hpp"

namespace randnet {

struct PathPoint {
  double alpha = 0;
  double error = 0;  // held-out, the mean square over rows and outputs
  Index rank = 0;
  double residual_norm = 0;
  double nuclear_norm = 0;
  double least_ridge = 0;
  Vector singular_values;       // the nonzero ones
  std::optional<double> score;  // the user's, in which more is better
};

// Held-out predictions, for calibration. They all use the final model's mean target: under a strong
// penalty, the differences between the folds' means would outweigh the signal.
struct HeldOut {
  RowMatrix scores;
  RowMatrix targets;
  Vector weights;
  Index distinct_rows = 0;
  std::vector<Index> rows;  // positions in the data; empty if they are all its rows, in order
  RowMatrix missing;        // 1 where a target is missing; may be empty

  // Makes each row stand for `emphasis` rows, unless that is empty.
  void emphasise(const Vector& emphasis);
};

class Validator {
 public:
  virtual ~Validator() = default;

  // `alphas` descend. Under a rank penalty each point has the given rank or, without one, its best.
  virtual std::vector<PathPoint> evaluate(const Context& context, std::span<const double> alphas,
                                          std::optional<Index> rank) = 0;
  // Of ridge: the mean square for each alpha and output.
  virtual Matrix errors_by_output(const Context& context, std::span<const double> alphas);
  virtual HeldOut predict(const Context& context, const Strength& strength) = 0;
  // From now on, predict thins its rows to about this many scores.
  void limit_scores(Index most) { most_scores_ = most; }

  // Gives the whole problem's solver what it can reuse, when validation is over.
  virtual void pass_on() {}

  // Whether a further alpha costs so little that a search should look well past its best.
  [[nodiscard]] virtual bool is_cheap() const = 0;
  // Whether each call to evaluate starts from nothing, and so should get many alphas.
  [[nodiscard]] virtual bool forgets() const { return false; }

  static constexpr Index kUsualScores = 4'000'000;

 protected:
  [[nodiscard]] Index most_rows(const Problem& problem) const {
    return ceil_div(most_scores_, problem.outputs());
  }

 private:
  Index most_scores_ = kUsualScores;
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

inline constexpr const char* kEmptySplit =
    "A cross-validation split has no training rows or no test rows with weight.";

// The rows that a validator tests on.
struct Trial {
  const Features& features;
  const Dataset& data;  // some or all of the problem's rows
  // If `data` has more than its share of some kind of row: how many times each row counts in errors
  // and calibration, the least being 1. Otherwise it is empty.
  const Vector& emphasis;
  const std::vector<Split>& splits;
  // The loss is a sum, so with this a fold with half the weight is solved at half the alpha.
  bool shares_alpha = false;
  // Whether the one split's test rows may leave the whole fit one by one, which saves a fold.
  bool goes_singly = false;
};

// In each of these, `whole` solves the full problem. All arguments must outlive the validator.

// Exact for ridge; for the nuclear norm, S stays as it is while a row is out. Copies of a row go
// out together. Not for a rank penalty.
std::unique_ptr<Validator> leave_one_out(const Context& context, Solver& whole, const Trial& trial);

// The same for ridge, with any number of outputs that are not classes.
std::unique_ptr<Validator> leave_one_out_in_blocks(const Context& context, Solver& whole,
                                                   const Trial& trial);

// `summed` may be null. It saves summing again, if it is the only split.
std::unique_ptr<Validator> cross_validation(const Context& context, Solver& whole,
                                            const Trial& trial,
                                            std::unique_ptr<SummedSplit> summed);

// The same for many outputs, and a problem of so many `rows`. Only ridge's errors are exact.
std::unique_ptr<Validator> along_fixed_directions(const Context& context, Solver& whole,
                                                  const Trial& trial, Index rows);

// Needs no rows, only the number of independent `observations`. The trial serves only predict,
// whose scores are not held out.
std::unique_ptr<Validator> generalized_cross_validation(Solver& whole, const Trial& trial,
                                                        double observations);

// A path's solutions need only be good enough to rank the alphas.
Estimate path_estimate(const Context& context, Solver& solver, double alpha);

// A point without its error. A rank penalty is applied at `rank`.
PathPoint describe(const Context& context, const Solver& solver, double alpha,
                   const Estimate& estimate, Index rank);

// The same for the solution along `fixed` at `share` of the alpha, in at most `rank` directions.
PathPoint describe(const Context& context, const FixedDirections& fixed, Penalty penalty,
                   double alpha, Index rank, double share = 1);

// errors[r - 1] is the error at rank r. Gives `rank`, or else the smallest with the least error.
Index choose_rank(const Vector& errors, std::optional<Index> rank);

// Up to `most` of the numbers below `count`, or of `rows`, evenly spaced.
std::vector<Index> evenly_thinned(Index count, Index most);
std::vector<Index> evenly_thinned(const std::vector<Index>& rows, Index most);
std::vector<Index> picked(const std::vector<Index>& rows, const std::vector<Index>& places);

// Some rows of the trial, as yet without scores.
HeldOut held_rows(const Context& context, const Trial& trial, std::vector<Index> rows);
// The same with the scores of `weights`, fitted on `trained`; `whole` gives the mean target.
HeldOut score_rows(const Context& context, const Problem& trained, const Problem& whole,
                   const Matrix& weights, const Trial& trial, std::vector<Index> rows);
HeldOut joined(const std::vector<HeldOut>& parts);

}  // namespace randnet
