// Ridge's leave-one-out errors for very many outputs, or for each output. It reads the targets a
// few rows at a time, and holds no residual but that of one tile.
//
// The residuals for an alpha are U diag(d) U'T, a product as large as the fit. But over a run of
// neighbouring eigenvalues the d of all alphas are combinations of three or four vectors. So that
// many products serve any number of alphas, to the precision of the type.
#include "support/decompositions.hpp"
#include "support/packed_vectors.hpp"
#include "validation/row_basis.hpp"

namespace randnet {
namespace {

constexpr Index kRun = 192;

// A low-rank approximation of `filters`, which has a row for each eigenvalue, within each run of
// eigenvalues.
template <class T>
struct FilterTerms {
  FilterTerms(const Context& context, const Matrix& filters, double negligible) {
    for (Index first = 0; first < filters.rows(); first += kRun) {
      const auto run = filters.middleRows(first, std::min(kRun, filters.rows() - first));
      const RowVector lengths = run.colwise().norm().cwiseMax(1e-300);
      const Svd parts = svd(context, run * lengths.cwiseInverse().asDiagonal());
      const Index kept = std::max((parts.values.array() > negligible).count(), Index{1});
      shapes.emplace_back(parts.left.leftCols(kept));
      mixing.conservativeResize(filters.cols(), mixing.cols() + kept);
      mixing.rightCols(kept) = multiply(context, run.transpose(), shapes.back()).cast<T>();
    }
  }

  std::vector<Matrix> shapes;  // for each run
  MatrixOf<T> mixing;          // a row for each filter, and a column for each shape
};

template <class T>
class LeftOutBlocks final : public Validator {
 public:
  LeftOutBlocks(const Context& context, PathSolver& whole, const ValidationSet& set)
      : whole_(whole),
        set_(set),
        stored_(whole.system().moments().rows),
        rows_(context, whole, stored_ ? stored_->keys : row_keys(context, set.data),
              stored_ ? stored_->weights : set.data.read_weights(),
              stored_ ? Vector() : set.plan.importance_weights,
              feature_reader(context, whole.system().moments(), set.features, set.data)),
        unit_(std::sqrt(whole.system().moments().weight)),
        scales_(whole.system().output_squares().cwiseSqrt().cwiseMax(1e-150) / unit_),
        projected_(large_matrix<MatrixOf<T>>(rows_.values.size(), scales_.size())) {
    const Vector per_root = (unit_ * rows_.values.cwiseSqrt()).cwiseInverse();
    context.parallel_for(scales_.size(), [&](Index j, int) {
      const auto cross = whole.spectrum().cross.col(j).head(per_root.size());
      projected_.col(j) = (cross.cwiseProduct(per_root) / scales_[j]).template cast<T>();
    });
    if constexpr (kIsSingle) {
      rounded_runs_.resize(beats_floats(Bits::sixteen) ? ceil_div(projected_.rows(), kRun) : 0);
      context.parallel_for(std::ssize(rounded_runs_), [&](Index k, int) {
        const Index length = std::min(kRun, projected_.rows() - k * kRun);
        rounded_runs_[k] = {projected_.middleRows(k * kRun, length).transpose(), Bits::sixteen};
      });
    }
  }

  std::vector<PathPoint> evaluate(const Context& context, std::span<const double> alphas,
                                  std::optional<Index> /*rank*/) override {
    if (!path_directions_) {
      const Spectrum& spectrum = whole_.spectrum();
      path_directions_.emplace(context, spectrum,
                               ridge_for_directions(spectrum, static_cast<double>(rows_.groups())));
    }
    const Matrix errors = errors_by_output(context, alphas);
    std::vector<PathPoint> points;
    for (Index k = 0; k < errors.rows(); ++k) {
      points.push_back(
          describe(context, *path_directions_, Penalty::ridge, alphas[k], errors.cols()));
      points.back().error = errors.row(k).mean();
    }
    return points;
  }

  Matrix errors_by_output(const Context& context, std::span<const double> alphas) override {
    RowMatrix errors = RowMatrix::Zero(std::ssize(alphas), scales_.size());
    const auto all = evenly_thinned(rows_.groups(), rows_.groups());
    for_each_residual(
        context, alphas, all, [&](Index k, Index row, Index first, const Run& residuals) {
          errors.row(k).segment(first, residuals.size()) +=
              rows_.error_weights[row] * residuals.cwiseAbs2().template cast<double>();
        });
    errors /= rows_.error_weights.sum();
    // An output that is fitted very closely would show the rounding. A constant one has no error.
    if (rounds() && (errors.array() > 0 && errors.array() < kLeastRoundedError).any()) {
      rounded_runs_.clear();
      return errors_by_output(context, alphas);
    }
    return errors * scales_.cwiseAbs2().asDiagonal();
  }

  HeldOut predict(const Context& context, const Strength& strength) override {
    const RowVector each = strength.each_or(strength.alpha, scales_.size());
    std::vector<double> alphas(each.begin(), each.end());
    std::ranges::sort(alphas);
    alphas.erase(std::ranges::unique(alphas).begin(), alphas.end());
    const auto groups = evenly_thinned(rows_.groups(), most_rows(whole_.system()));
    HeldOut held{{}, read_targets(groups), rows_.error_weights(groups), std::ssize(groups)};
    held.rows = picked(rows_.firsts, groups);
    // As in the other validators, the mean target is that of all rows.
    held.scores = (1 + rows_.own_shares(whole_.system())(groups).array()).matrix().asDiagonal() *
                  held.targets;
    for_each_residual(context, alphas, groups,
                      [&](Index k, Index row, Index first, const Run& residuals) {
                        for (Index j = first; j < first + residuals.size(); ++j) {
                          if (each[j] == alphas[k])
                            held.scores(row, j) -= scales_[j] * residuals[j - first];
                        }
                      });
    held.scores.rowwise() += whole_.system().target_origin();
    held.targets.rowwise() += whole_.system().target_origin();
    return held;
  }

  [[nodiscard]] bool is_cheap() const override { return false; }
  [[nodiscard]] bool rebuilds_each_call() const override { return true; }

 private:
  static constexpr bool kIsSingle = std::is_same_v<T, float>;
  // Products of 16 bits are good to about this share of an output's deviation. They may give errors
  // down to the second share of its variance.
  static constexpr double kRounding = 1e-4, kLeastRoundedError = 1e-3;
  // BLAS packs its operands for every tile, which only a wide one repays.
  static constexpr Index kTileRows = 128, kTileColumns = 256, kRoundedTileColumns = 96;
  // The residuals of one row for a tile's outputs, in multiples of `scales_`.
  using Run = Eigen::Matrix<T, 1, Eigen::Dynamic, Eigen::RowMajor, 1, kTileColumns>;

  // Some rows of U within one run of eigenvalues, times each of its shapes in turn.
  struct Stack {
    RowMatrixOf<T> values;
    RoundedRows rounded;
  };

  [[nodiscard]] bool rounds() const { return !rounded_runs_.empty(); }

  // The groups' targets, measured from the system's origin.
  [[nodiscard]] RowMatrix read_targets(const std::vector<Index>& groups) const {
    const System& system = whole_.system();
    const std::vector<Index> rows = picked(rows_.firsts, groups);
    RowMatrix targets = stored_ ? RowMatrix(stored_->targets(rows, Eigen::placeholders::all))
                                : set_.data.select(rows).read_targets();
    targets.rowwise() += system.moments().target_mean * (stored_ ? 1 : 0) - system.target_origin();
    return targets;
  }

  [[nodiscard]] Stack stack_of(Index run, const Matrix& shapes,
                               const std::vector<Index>& groups) const {
    Stack stack{RowMatrixOf<T>(shapes.cols() * std::ssize(groups), shapes.rows())};
    for (Index row = 0; row < stack.values.rows(); ++row) {
      const auto basis =
          rows_.basis.row(groups[row % groups.size()]).segment(run * kRun, shapes.rows());
      const auto shape = shapes.col(row / std::ssize(groups)).transpose();
      stack.values.row(row) = (unit_ * basis.cwiseProduct(shape)).template cast<T>();
    }
    if constexpr (kIsSingle) {
      if (rounds()) stack.rounded = {stack.values, Bits::sixteen};
    }
    return stack;
  }

  // out = the stack times its run of U'T, for the outputs from `first` on.
  void multiply_stack(const Stack& stack, Index run, Index first, View<T> out) const {
    const Index length = stack.values.cols();
    if constexpr (kIsSingle) {
      if (rounds()) {
        return PackedVectors::multiply<T>(out, stack.rounded.from(0),
                                          rounded_runs_[run].from(first), 0, length,
                                          PackedVectors::Output::set);
      }
    }
    gemm<T>(out, stack.values, projected_.block(run * kRun, first, length, out.cols));
  }

  // A row for each filter: U diag(filter) U'T for `rows` groups and `columns` outputs from `first`.
  void filter_tile(const FilterTerms<T>& terms, const std::vector<Stack>& stacks, Index rows,
                   Index first, Index columns, RowMatrixOf<T>& products,
                   RowMatrixOf<T>& filtered) const {
    products.resize(terms.mixing.cols(), rows * columns);
    filtered.resize(terms.mixing.rows(), rows * columns);
    if (stacks.empty()) filtered.setZero();
    T* next = products.data();
    for (Index run = 0; const Stack& stack : stacks) {
      multiply_stack(stack, run++, first, RowMatrixOf<T>::Map(next, stack.values.rows(), columns));
      next += stack.values.rows() * columns;
    }
    if (!stacks.empty()) thin_product<T>(filtered, terms.mixing, products, false);
  }

  // Calls visit(place of the alpha, place of the group, first output, left-out residuals). Calls
  // for one output come from one thread at a time, in the order of the groups.
  template <class Visit>
  void for_each_residual(const Context& context, std::span<const double> alphas,
                         const std::vector<Index>& groups, const Visit& visit) const {
    // A strong ridge's residual is T less a small fit, and a weak one's is that of least squares,
    // the last filter, plus a small part. So neither cancels.
    const Index count = std::ssize(alphas), size = rows_.values.size();
    const auto is_strong = [&](Index k) { return size == 0 || alphas[k] > rows_.values[size / 2]; };
    Matrix damping(size, count), filters = -Matrix::Ones(size, count + 1);
    for (Index k = 0; k < count; ++k) {
      damping.col(k) = filters.col(k) = rows_.damping(alphas[k]);
      if (is_strong(k)) filters.col(k) = -rows_.values.array() / (rows_.values.array() + alphas[k]);
    }
    const FilterTerms<T> terms(context, filters, rounds() ? kRounding : (kIsSingle ? 1e-6 : 2e-14));
    const Index step = rounds() ? kRoundedTileColumns : kTileColumns;
    const MatrixOf<T> per_complement =
        rows_.leverage_complement(context, damping, 0, rows_.groups())
            .cwiseInverse()
            .template cast<T>();
    std::vector<RowMatrixOf<T>> products(context.threads()), filtered(context.threads());
    for (Index top = 0; top < std::ssize(groups); top += kTileRows) {
      const Index rows = std::min(kTileRows, std::ssize(groups) - top);
      const std::vector some(&groups[top], &groups[top] + rows);
      const RowMatrix targets = read_targets(some);
      std::vector<Stack> stacks(terms.shapes.size());
      context.parallel_for(std::ssize(stacks), [&](Index run, int) {
        stacks[run] = stack_of(run, terms.shapes[run], some);
      });
      context.parallel_for(ceil_div(targets.cols(), step), [&](Index tile, int worker) {
        const Index first = tile * step;
        const Index columns = std::min(step, targets.cols() - first);
        filter_tile(terms, stacks, rows, first, columns, products[worker], filtered[worker]);
        for (Index i = 0; i < rows; ++i) {
          const auto part = [&](Index k) {
            return filtered[worker].row(k).segment(i * columns, columns);
          };
          const Run target = targets.row(i)
                                 .segment(first, columns)
                                 .cwiseQuotient(scales_.segment(first, columns))
                                 .template cast<T>();
          const Run outside = (target + part(count)) * T(rows_.outside_leverage[some[i]] != 0);
          for (Index k = 0; k < count; ++k) {
            visit(k, top + i, first,
                  Run(((is_strong(k) ? target : outside) + part(k)) * per_complement(some[i], k)));
          }
        }
      });
      context.report("rows left out", top + rows, std::ssize(groups));
    }
  }

  PathSolver& whole_;
  const ValidationSet& set_;
  const std::optional<FeatureRows>& stored_;
  RowBasis rows_;
  // These keep U and U'T within the range of a float.
  double unit_;
  RowVector scales_;
  MatrixOf<T> projected_;
  std::vector<RoundedRows> rounded_runs_;  // of its columns; empty where 16 bits do not serve
  std::optional<FixedDirections> path_directions_;
};

}  // namespace

std::unique_ptr<Validator> leave_one_out_in_blocks(const Context& context, PathSolver& whole,
                                                   const ValidationSet& set) {
  if (whole.system().is_precise()) {
    return std::make_unique<LeftOutBlocks<double>>(context, whole, set);
  }
  return std::make_unique<LeftOutBlocks<float>>(context, whole, set);
}

}  // namespace randnet
