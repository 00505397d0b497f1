// Cross-validation along fixed directions; see solver/fixed_directions.hpp. Each fold finds its
// directions from its training rows, so the test rows stay unseen.
#include <numeric>

#include "support/products.hpp"
#include "validation/spectral_fold.hpp"
#include "validation/validator.hpp"

namespace randnet {
namespace {

// T is the type of the products that give the test rows' scores.
template <class T>
class RotatedFold : public SpectralFold {
 public:
  RotatedFold(const Context& context, PathSolver& whole, const ValidationSet& set, Index index,
              double all_rows)
      : SpectralFold(context, whole, set, set.plan.splits[index]) {
    const System& trained = solver.system();
    const double weight = trained.moments().weight;
    const Dataset test = set.data.select(rows);
    RowMatrix targets = test.read_targets();
    targets.rowwise() -= trained.target_origin();
    Matrix unseen;
    if (!own) {
      own_weights_ = test.read_weights();
      unseen =
          multiply(context, features.transpose(), RowMatrix(own_weights_.asDiagonal() * targets));
    }
    const double count = all_rows * weight / whole.system().moments().weight;
    fixed_ = std::make_unique<FixedDirections>(
        context, solver.spectrum(), ridge_for_directions(solver.spectrum(), count), unseen);
    baseline_ = targets.rowwise().squaredNorm().dot(weights);
    targets_ = fixed_->rotate(context, targets);
    feature_unit_ = std::max(std::sqrt(trained.trace() / weight), 1e-150);
    features_ = (std::exchange(features, {}) / feature_unit_).template cast<T>();
    if (!own) squares_ = features_.cwiseAbs2();
  }

  [[nodiscard]] const FixedDirections& fixed() const { return *fixed_; }

  // The test rows' scores along the leading directions; the rest are zero.
  [[nodiscard]] Matrix scores(const Context& context, double alpha) const {
    const Penalty penalty = solver.options().penalty;
    const Vector ridges = fixed_->ridges(context, penalty, share * alpha);
    Matrix found = product(context, features_, fixed_->coordinates(ridges), feature_unit_);
    if (own) return found;
    const Vector& values = solver.spectrum().values;
    Matrix inverses(values.size(), penalty == Penalty::nuclear ? ridges.size() : 1);
    for (Index j = 0; j < inverses.cols(); ++j)
      inverses.col(j) = (values.array() + ridges[j]).inverse();
    const Matrix leverages = product(context, squares_, inverses, feature_unit_ * feature_unit_);
    context.parallel_for(found.cols(), [&](Index j, int) {
      const Eigen::ArrayXd own_share =
          leverages.col(j % leverages.cols()).cwiseProduct(own_weights_).cwiseMin(1 - 1e-6);
      found.col(j) = (found.col(j).array() - own_share * targets_.col(j).array()) / (1 - own_share);
    });
    return found;
  }

  // Entry r - 1 is the squared error with the first r directions.
  [[nodiscard]] Vector errors(const Context& context, double alpha) const {
    const Matrix found = scores(context, alpha);
    Vector changes = Vector::Zero(solver.system().outputs());
    for (Index j = 0; j < found.cols(); ++j) {
      changes[j] = found.col(j).cwiseProduct(found.col(j) - 2 * targets_.col(j)).dot(weights);
    }
    std::partial_sum(changes.begin(), changes.end(), changes.begin());
    // The sum cancels, so smaller errors would be told apart only by rounding.
    return (changes.array() + baseline_).max(1e-13 * baseline_);
  }

 private:
  // The product `unit` * a * b, with b scaled into the range of T on the way.
  static Matrix product(const Context& context, const RowMatrixOf<T>& a, const Matrix& b,
                        double unit) {
    const double peak = std::max(b.cwiseAbs().maxCoeff(), 1e-300);
    const MatrixOf<T> narrowed = (b / peak).cast<T>();
    MatrixOf<T> found(a.rows(), b.cols());
    gemm<T>(context, found, a, narrowed);
    return unit * peak * found.template cast<double>();
  }

  std::unique_ptr<FixedDirections> fixed_;
  RowMatrixOf<T> features_;  // in multiples of feature_unit_
  double feature_unit_ = 1, baseline_ = 0;
  Matrix targets_;  // along the directions
  // Only if the rows are left out by their leverages.
  RowMatrixOf<T> squares_;
  Vector own_weights_;
};

template <class T>
class FixedDirectionFolds final : public Validator {
 public:
  FixedDirectionFolds(const Context& context, PathSolver& whole, const ValidationSet& set,
                      double rows)
      : whole_(whole), set_(set), folds_(set.plan.splits.size()) {
    for_folds(context, whole, std::ssize(folds_), [&](Index index) {
      folds_[index] = std::make_unique<RotatedFold<T>>(context, whole, set, index, rows);
    });
    if (folds_.size() == 1) return;
    const Spectrum& spectrum = whole.diagonalise(context);
    of_whole_.emplace(context, spectrum, ridge_for_directions(spectrum, rows));
  }

  std::vector<PathPoint> evaluate(const Context& context, std::span<const double> alphas,
                                  std::optional<Index> rank) override {
    const Index outputs = whole_.system().outputs();
    const Penalty penalty = whole_.options().penalty;
    std::vector<PathPoint> points;
    for (const double alpha : alphas) {
      Vector errors = Vector::Zero(outputs);
      double weight = 0;
      for (const auto& fold : folds_) {
        errors += fold->errors(context, alpha);
        weight += fold->weights.sum();
      }
      const Index chosen = penalty == Penalty::rank ? choose_rank(errors, rank) : outputs;
      points.push_back(describe(context, of_whole_ ? *of_whole_ : folds_[0]->fixed(), penalty,
                                alpha, chosen, of_whole_ ? 1 : folds_[0]->share));
      points.back().error = errors[chosen - 1] / (weight * static_cast<double>(outputs));
    }
    return points;
  }

  HeldOut predict(const Context& context, const Strength& strength) override {
    const Index most = ceil_div(most_rows(whole_.system()), std::ssize(folds_));
    const bool by_rank = whole_.options().penalty == Penalty::rank;
    std::vector<HeldOut> parts;
    for (const auto& fold : folds_) {
      const std::vector<Index> places = evenly_thinned(std::ssize(fold->rows), most);
      const Matrix all = fold->scores(context, strength.alpha);
      const Matrix kept =
          all(places, Eigen::seqN(0, by_rank ? std::min(strength.rank, all.cols()) : all.cols()));
      parts.push_back(unscored_hold_out(context, set_, picked(fold->rows, places)));
      parts.back().scores =
          fold->fixed().in_outputs(context, kept.transpose()).transpose().rowwise() +
          whole_.system().target_origin();
    }
    return joined(parts);
  }

  [[nodiscard]] bool is_cheap() const override { return false; }

 private:
  PathSolver& whole_;
  const ValidationSet& set_;
  std::vector<std::unique_ptr<RotatedFold<T>>> folds_;
  std::optional<FixedDirections> of_whole_;
};

}  // namespace

std::unique_ptr<Validator> along_fixed_directions(const Context& context, PathSolver& whole,
                                                  const ValidationSet& set, Index rows) {
  const auto count = static_cast<double>(rows);
  if (whole.system().is_precise()) {
    return std::make_unique<FixedDirectionFolds<double>>(context, whole, set, count);
  }
  return std::make_unique<FixedDirectionFolds<float>>(context, whole, set, count);
}

}  // namespace randnet
