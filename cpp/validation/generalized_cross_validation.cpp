// GCV: the training error over (1 - degrees of freedom / observations)^2.
#include <algorithm>

#include "solver/reduced_rank.hpp"
#include "validation/validator.hpp"

namespace randnet {
namespace {

class GeneralizedCrossValidation final : public Validator {
 public:
  GeneralizedCrossValidation(PathSolver& whole, const ValidationSet& set)
      : whole_(whole), set_(set), observations_(set.plan.observations) {}

  std::vector<PathPoint> evaluate(const Context& context, std::span<const double> alphas,
                                  std::optional<Index> rank) override {
    whole_.diagonalise(context);
    std::vector<PathPoint> points;
    for (const double alpha : alphas) {
      const Estimate estimate = path_estimate(context, whole_, alpha);
      const Vector by_rank = errors(context, estimate);
      const Index chosen = choose_rank(by_rank, rank);
      points.push_back(describe(context, whole_, alpha, estimate, chosen));
      points.back().error = by_rank[chosen - 1];
    }
    return points;
  }

  Matrix errors_by_output(const Context& context, std::span<const double> alphas) override {
    const Spectrum& spectrum = whole_.diagonalise(context);
    const auto values = spectrum.values.head(spectrum.resolved()).array();
    const RowVector output_squares = whole_.system().output_squares();
    const auto outputs = static_cast<double>(output_squares.size());
    Matrix found(alphas.size(), output_squares.size());
    for (Index k = 0; k < found.rows(); ++k) {
      const Matrix weights = ridge_estimate(spectrum, alphas[k]).coordinates;
      const Matrix slope = spectrum.values.asDiagonal() * weights - 2 * spectrum.cross;
      const RowVector losses = output_squares + slope.cwiseProduct(weights).colwise().sum();
      const double parameters = outputs * (values / (values + alphas[k])).sum();
      found.row(k) =
          losses.cwiseMax(8 * kEpsilon * output_squares) * (outputs * per_loss(parameters));
    }
    return found;
  }

  HeldOut predict(const Context& context, const Strength& strength) override {
    const Matrix weights = make_solver(whole_)->solve(context, strength).weights;
    HeldOut scores = score_rows(context, whole_.system(), whole_.system(), weights, set_,
                                evenly_thinned(set_.data.rows(), most_rows(whole_.system())));
    scores.distinct_rows = static_cast<Index>(std::min(observations_, 1e15));
    return scores;
  }

  [[nodiscard]] bool is_cheap() const override { return whole_.system().outputs() <= 16; }

 private:
  // The factor from the training loss to the GCV error. `parameters` is the effective degrees of
  // freedom of all outputs together.
  [[nodiscard]] double per_loss(double parameters) const {
    const System& system = whole_.system();
    const auto outputs = static_cast<double>(system.outputs());
    const double cells = system.moments().weight * outputs;
    const double used =
        (parameters + (system.has_intercept() ? outputs : 0)) / (observations_ * outputs);
    const double freedom = std::max(1 - used, 1e-8);
    return 1 / (cells * freedom * freedom);
  }

  [[nodiscard]] double score(double loss, double parameters) const {
    return std::max(loss, 8 * kEpsilon * whole_.system().total_squares()) * per_loss(parameters);
  }

  // One entry, or one for each rank under a rank penalty.
  [[nodiscard]] Vector errors(const Context& context, const Estimate& estimate) const {
    const Spectrum& spectrum = whole_.spectrum();
    const auto values = spectrum.values.head(spectrum.resolved()).array();
    const Vector parameters =
        estimate.ridges.unaryExpr([&](double ridge) { return (values / (values + ridge)).sum(); });
    if (whole_.options().penalty != Penalty::rank) {
      return Vector::Constant(1, score(spectrum.loss(estimate.coordinates), parameters.sum()));
    }
    const Matrix directions = rank_directions(context, spectrum.cross, estimate.coordinates);
    const Matrix slope = spectrum.values.asDiagonal() * estimate.coordinates - 2 * spectrum.cross;
    const RowVector changes = multiply(context, slope, directions)
                                  .cwiseProduct(multiply(context, estimate.coordinates, directions))
                                  .colwise()
                                  .sum();
    const auto outputs = static_cast<double>(parameters.size());
    Vector by_rank(changes.size());
    double loss = spectrum.total_squares;
    for (Index k = 0; k < changes.size(); ++k) {
      const auto rank = static_cast<double>(k + 1);
      loss += changes[k];
      by_rank[k] = score(loss, rank * (parameters[0] + outputs - rank));
    }
    return by_rank;
  }

  PathSolver& whole_;
  const ValidationSet& set_;
  double observations_;
};

}  // namespace

std::unique_ptr<Validator> generalized_cross_validation(PathSolver& whole,
                                                        const ValidationSet& set) {
  return std::make_unique<GeneralizedCrossValidation>(whole, set);
}

}  // namespace randnet
