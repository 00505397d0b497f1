#include "rivals/sparse_coding.hpp"

#include <algorithm>

#include "rivals/active_factor.hpp"
#include "support/products.hpp"

namespace randnet {
namespace {

// An atom whose squared distance from the span of the active ones is below this adds nothing.
constexpr double kDependentAtom = 1e-12;
// A correlation that falls as fast as alpha, to this accuracy, never overtakes it.
constexpr double kParallelRate = 1e-10;

// The homotopy of Osborne et al.: the code is piecewise linear in alpha, so it is followed down
// from the alpha at which it is zero. Active atoms keep a correlation of +-alpha with the residual,
// and the others stay within.
template <class Atoms>
class Homotopy {
 public:
  Homotopy(const Atoms& atoms, const Matrix& gram, const RowVector& x, Index max_steps)
      : atoms_(atoms),
        gram_(gram),
        factor_(std::min({atoms.rows(), atoms.cols(), max_steps})),
        correlations_(correlate(x)),
        alpha_(correlations_.cwiseAbs().maxCoeff()),
        barred_(atoms.rows(), 0) {}

  [[nodiscard]] double alpha() const { return alpha_; }

  // Goes to the next breakpoint of the path, or to `target` if that comes first.
  void step(double target) {
    const Index size = std::ssize(active_);
    Vector signs(size);
    for (Index k = 0; k < size; ++k) signs[k] = active_[k].sign;
    const Vector direction = factor_.solve(signs);
    Vector rates = Vector::Zero(atoms_.rows());
    std::vector<const double*> products(size);
    for (Index k = 0; k < size; ++k) products[k] = active_[k].products.data();
    vector_kernels().add_vectors(products.data(), direction.data(), size, rates.size(),
                                 rates.data());

    double length = alpha_ - target;
    Index entering = -1, leaving = -1;
    double entering_sign = 0;
    for (Index j = 0; j < atoms_.rows(); ++j) {
      for (const double sign : {1.0, -1.0}) {
        const double closing = 1 - sign * rates[j];
        const double gap = std::max(alpha_ - sign * correlations_[j], 0.0);
        if (gap < length * closing && closing > kParallelRate && barred_[j] == 0) {
          length = gap / closing;
          entering = j;
          entering_sign = sign;
        }
      }
    }
    for (Index k = 0; k < size; ++k) {
      const double shrinking = -signs[k] * direction[k];
      const double gap = std::max(signs[k] * active_[k].value, 0.0);
      if (shrinking > 0 && gap < length * shrinking) {
        length = gap / shrinking;
        leaving = k;
      }
    }

    for (Index k = 0; k < size; ++k) active_[k].value += length * direction[k];
    correlations_ -= length * rates;
    alpha_ -= length;
    if (leaving >= 0) {
      leave(leaving);
    } else if (entering >= 0) {
      enter(entering, entering_sign);
    } else {
      alpha_ = target;
    }
  }

  // Subtracts each active atom's part from the row of its class.
  void subtract_by_class(const std::vector<Index>& labels, RowMatrix& residuals) const {
    for (const Entry& entry : active_) {
      residuals.row(labels[entry.atom]) -= entry.value * atoms_.row(entry.atom);
    }
  }

 private:
  struct Entry {
    Index atom;
    double sign, value;
    Vector products;  // with every atom
  };

  [[nodiscard]] Vector correlate(const RowVector& row) const {
    Vector products(atoms_.rows());
    for (Index j = 0; j < atoms_.rows(); ++j) products[j] = atoms_.row(j).dot(row);
    return products;
  }

  void enter(Index atom, double sign) {
    barred_[atom] = 1;
    Vector column(active_.size());
    for (Index k = 0; k < column.size(); ++k) column[k] = active_[k].products[atom];
    if (!factor_.append(column, atoms_.row(atom).squaredNorm(), kDependentAtom)) return;
    Vector products = gram_.size() > 0 ? Vector(gram_.col(atom)) : correlate(atoms_.row(atom));
    active_.push_back({atom, sign, 0, std::move(products)});
  }

  void leave(Index position) {
    factor_.remove(position);
    active_.erase(active_.begin() + position);
    std::fill(barred_.begin(), barred_.end(), 0);
    for (const Entry& entry : active_) barred_[entry.atom] = 1;
  }

  const Atoms& atoms_;
  const Matrix& gram_;
  ActiveFactor factor_;
  Vector correlations_;
  double alpha_;
  std::vector<Entry> active_;
  std::vector<char> barred_;  // active, or in the span of the active atoms
};

double gram_bytes(Index atoms) { return 8 * std::pow(static_cast<double>(atoms), 2); }

// Whether DD' is worth computing once, in place of a row of it at every step.
bool shares_gram(Index atoms, Index rows) {
  constexpr double kLargestGram = 512e6;
  constexpr Index kAtomsPerRow = 200;
  return gram_bytes(atoms) <= kLargestGram && atoms <= kAtomsPerRow * rows;
}

}  // namespace

double coding_bytes(const Context& context, Index atoms, Index columns, Index rows,
                    Index max_steps) {
  const auto longest = static_cast<double>(std::min({atoms, columns, max_steps}));
  const auto paths = static_cast<double>(std::min<Index>(context.threads(), rows));
  return 8 * paths * longest * (static_cast<double>(atoms) + longest) +
         (shares_gram(atoms, rows) ? gram_bytes(atoms) : 0);
}

RowMatrix unit_rows(const Rows& x) {
  RowMatrix rows = x.read();
  for (auto row : rows.rowwise()) {
    const double peak = row.cwiseAbs().maxCoeff();
    if (peak == 0) continue;
    row /= peak;  // so that the squares neither overflow nor vanish
    row /= row.norm();
  }
  return rows;
}

template <class Atoms>
ClassResiduals class_residuals(const Context& context, const Atoms& atoms,
                               const std::vector<Index>& labels, Index classes, const Rows& x,
                               const CodingOptions& options) {
  require(x.cols() == atoms.cols(), "X has the wrong number of features.");
  require(atoms.rows() > 0 && std::ssize(labels) == atoms.rows() &&
              std::all_of(labels.begin(), labels.end(),
                          [&](Index label) { return 0 <= label && label < classes; }),
          "Every training row needs a class.");
  Matrix products;
  if constexpr (std::is_same_v<Atoms, DenseAtoms>) {
    if (shares_gram(atoms.rows(), x.rows())) products = gram(context, atoms.transpose());
  }
  ClassResiduals result{RowMatrix(x.rows(), classes), Vector(x.rows())};
  const Index step = std::clamp(x.rows() / 8 / context.threads(), Index{1}, Index{16});
  context.parallel_for(ceil_div(x.rows(), step), [&](Index index, int) {
    const RowMatrix block = unit_rows(x.slice(index * step, step));
    for (Index i = 0; i < block.rows(); ++i) {
      Homotopy<Atoms> path(atoms, products, block.row(i), options.max_steps);
      for (Index steps = 0; steps < options.max_steps && path.alpha() > options.alpha; ++steps) {
        if (steps % 16 == 0) context.check_interrupt();
        path.step(options.alpha);
      }
      RowMatrix residuals = block.row(i).replicate(classes, 1);
      path.subtract_by_class(labels, residuals);
      result.lengths.row(index * step + i) = residuals.rowwise().norm();
      result.reached[index * step + i] = path.alpha();
    }
  });
  return result;
}

template ClassResiduals class_residuals(const Context&, const DenseAtoms&,
                                        const std::vector<Index>&, Index, const Rows&,
                                        const CodingOptions&);
template ClassResiduals class_residuals(const Context&, const SparseAtoms&,
                                        const std::vector<Index>&, Index, const Rows&,
                                        const CodingOptions&);

}  // namespace randnet
