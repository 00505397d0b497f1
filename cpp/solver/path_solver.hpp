// Estimates for one system at any number of alphas. It keeps what one solve can pass on to the
// next: the eigenbasis or the subspace, a Cholesky factor, and the last solution. A search uses it
// directly, and the solvers of solver.hpp carry on from what the search has left.
#pragma once

#include <memory>
#include <optional>

#include "solver/solution.hpp"
#include "solver/subspace.hpp"

namespace randnet {

class PathSolver {
 public:
  PathSolver(const Context& context, std::unique_ptr<System> system, const SolverOptions& options);
  PathSolver(const PathSolver&) = delete;  // the subspace refers to its members
  PathSolver& operator=(const PathSolver&) = delete;

  [[nodiscard]] const System& system() const { return *system_; }
  [[nodiscard]] const SolverOptions& options() const { return options_; }

  // A nearby W, from which the next solve may start.
  void start_from(Matrix weights) { seed_ = std::move(weights); }
  // Takes as its preconditioner the factor of a solver of mostly the same rows, unless either
  // system is dual.
  void precondition_like(const PathSolver& other);

  // A solution to `tolerance`, in the basis of spectrum() until the next call. A rank penalty gives
  // the ridge solution that it starts from.
  Estimate estimate(const Context& context, double alpha, double tolerance,
                    Effort effort = Effort::rough);
  // Effort::polished where the steps from the tolerance down to the limit of float64 cost next to
  // nothing, and else Effort::certified.
  [[nodiscard]] Effort final_effort() const;
  // The solution for an estimate, not yet certified.
  [[nodiscard]] Solution finish(const Context& context, double alpha,
                                const Estimate& estimate) const;

  [[nodiscard]] const Spectrum& spectrum() const;
  // From coordinates in that basis to the system's unknowns, and to W.
  [[nodiscard]] Matrix unknowns(const Context& context, const Matrix& coordinates) const;
  [[nodiscard]] Matrix expand(const Context& context, const Matrix& coordinates) const;
  // The eigenvectors of G, also in the dual, with zeros for any that rounding hides.
  [[nodiscard]] Matrix resolved_eigenvectors(const Context& context) const;

  // From now on, estimates come from the complete eigenbasis.
  const Spectrum& diagonalise(const Context& context);
  // The last factorisation if it has this shift, and else a new one.
  const ShiftedInverse& inverse_at(const Context& context, double shift);
  // Frees the subspace and the factorisation, which may be that of a fold.
  void drop_factors();
  // If rounding kept `solution` from its tolerance and the system has a more accurate form, changes
  // to that form and returns true.
  bool refine_for(const Context& context, const Solution& solution);

  [[nodiscard]] Route route() const;
  [[nodiscard]] bool is_diagonalised() const { return spectrum_.has_value(); }
  // Whether estimates come from a complete eigenbasis, where each further one is cheap.
  [[nodiscard]] bool is_spectral() const;
  // Whether the outputs are so many that their directions are better held fixed.
  [[nodiscard]] bool has_many_outputs() const;
  // Whether a ridge solution is better found in the subspace than by a new factorisation.
  [[nodiscard]] bool has_factor_to_reuse() const;
  // Whether the penalty is the nuclear norm, and alpha is not lost in the rounding of C.
  [[nodiscard]] bool is_nuclear(const Context& context, double alpha) const;

 private:
  std::optional<Estimate> estimate_in_subspace(const Context& context, Penalty penalty,
                                               double alpha, const Stopping& stopping,
                                               Effort effort);

  std::unique_ptr<System> system_;
  SolverOptions options_;
  std::optional<Spectrum> spectrum_;
  std::shared_ptr<const ShiftedInverse> inverse_;
  std::optional<Subspace> subspace_;
  Matrix seed_;
  Matrix directions_;  // of the last nuclear estimate
};

}  // namespace randnet
