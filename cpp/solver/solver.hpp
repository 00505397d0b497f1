// The solvers of the final fit. Each returns W, certified against the system itself.
#pragma once

#include <memory>

#include "solver/path_solver.hpp"

namespace randnet {

class Solver {
 public:
  virtual ~Solver() = default;
  virtual Solution solve(const Context& context, const Strength& strength) = 0;
};

// The solver that the options of `path` name. `path` must outlive it.
std::unique_ptr<Solver> make_solver(PathSolver& path);

// The steps that the solvers of a penalty share: the zero solution, the certificate, and another
// try on a refined system if rounding defeats the first.
class PenaltySolver : public Solver {
 public:
  explicit PenaltySolver(PathSolver& path) : path_(path) {}
  Solution solve(const Context& context, const Strength& strength) override;

 protected:
  // W is known not to be zero. The result need not be certified.
  virtual Solution minimise(const Context& context, double alpha) = 0;
  // In the basis that the path solver has, or would make.
  Solution minimise_on_path(const Context& context, double alpha);
  Solution minimise_in_eigenbasis(const Context& context, double alpha);

  PathSolver& path_;
};

}  // namespace randnet
