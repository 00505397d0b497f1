// Solves one problem at any number of alphas. It picks the route, and keeps what one solve can pass
// on to the next: the eigendecomposition or the subspace, and the last solution.
#pragma once

#include <optional>

#include "solver/certificate.hpp"
#include "solver/route.hpp"
#include "solver/spectrum.hpp"
#include "solver/subspace.hpp"

namespace randnet {

enum class Method { automatic, newton, admm, cholesky, svd };

struct SolverOptions {
  Penalty penalty = Penalty::nuclear;
  Method method = Method::automatic;
  bool fit_intercept = true;
  std::optional<double> mu;  // ADMM's; none lets it adapt
  Stopping stopping;
  Precision precision = Precision::float64;  // of the features, and so of the dual system
  std::optional<double> likely_ridge;        // that the solutions will amount to
};

struct Solution {
  Matrix weights;
  double alpha = 0;
  Index rank_limit = 0;    // W has at most this rank, exactly
  double least_ridge = 0;  // the weakest ridge that the penalty amounts to
  Certificate certificate;
  std::vector<double> gaps;  // after each iteration
  Route route = Route::zero;
  RowVector alphas;    // if each output has its own
  Matrix left, right;  // if they are not empty, W = left right'
  RowVector shift;     // of the intercept, if targets are missing
};

class Solver {
 public:
  Solver(const Context& context, std::shared_ptr<const Moments> moments,
         const SolverOptions& options, std::unique_ptr<const GramOperator> gram = {});
  Solver(const Solver&) = delete;  // the subspace refers to the problem
  Solver& operator=(const Solver&) = delete;

  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] const SolverOptions& options() const { return options_; }

  // A nearby W, from which the next solve may start.
  void start_from(Matrix weights) { seed_ = std::move(weights); }
  // Takes over the factorisation that a solver of most of the same rows made, if it fits.
  void precondition_like(const Solver& other);
  // From now on, solve in this complete eigenbasis, or in that of G.
  void use(Spectrum spectrum, Route route);
  const Spectrum& diagonalise(const Context& context);
  // Dual only: from now on, solve through the SVD of the rows.
  void use_svd_of_rows(const Context& context);
  // The way back from H H' to W magnifies rounding by the condition number. If that is what kept
  // `solution` from its tolerance, this changes to a float64 system or else to the SVD, and says
  // that it is worth solving again.
  bool sharpen_for(const Context& context, const Solution& solution);
  // Whether estimates come from a complete eigenbasis, where each further one is cheap.
  [[nodiscard]] bool is_spectral() const;
  [[nodiscard]] bool is_diagonalised() const { return spectrum_.has_value(); }
  // Whether they are so many that their directions are better held fixed.
  [[nodiscard]] bool has_many_outputs() const;
  // The last factorisation if it has this shift, and else a new one.
  const ShiftedInverse& inverse_at(const Context& context, double shift);

  // A solution to `tolerance`, in the basis of spectrum() until the next call. A rank penalty gives
  // the ridge solution that it starts from.
  Estimate estimate(const Context& context, double alpha, double tolerance,
                    Effort effort = Effort::rough);
  [[nodiscard]] const Spectrum& spectrum() const;
  // As in Spectrum; and W itself.
  [[nodiscard]] Matrix unknowns(const Context& context, const Matrix& coordinates) const;
  [[nodiscard]] Matrix expand(const Context& context, const Matrix& coordinates) const;
  // Those of G, also in the dual, with zeros for any that rounding hides.
  [[nodiscard]] Matrix resolved_eigenvectors(const Context& context) const;

  // The finished solution by the method of the options, certified against the moments themselves.
  Solution solve(const Context& context, double alpha, Index rank);
  Solution solve(const Context& context, const Strength& strength);
  // Polished if the steps from the tolerance down to the limit of float64 cost next to nothing.
  [[nodiscard]] Effort final_effort() const;
  // Whether a ridge solution is better found in the subspace than by a new factorisation.
  [[nodiscard]] bool has_factor_to_reuse() const;
  // The solution for an estimate, not yet certified.
  [[nodiscard]] Solution finish(const Context& context, double alpha,
                                const Estimate& estimate) const;

 private:
  [[nodiscard]] bool is_nuclear(const Context& context, double alpha) const;
  std::optional<Solution> solve_in_factors(const Context& context, double alpha);
  void limit_rank(const Context& context, Index rank, Solution& solution);
  std::optional<Solution> solve_by_cholesky(const Context& context, double alpha);
  Solution solve_by_admm(const Context& context, double alpha) const;

  Problem problem_;
  SolverOptions options_;
  std::optional<Spectrum> spectrum_;
  Route spectral_route_ = Route::eigen;
  std::shared_ptr<const ShiftedInverse> inverse_;
  std::optional<Subspace> subspace_;
  Matrix seed_;
  Matrix directions_;
};

}  // namespace randnet
