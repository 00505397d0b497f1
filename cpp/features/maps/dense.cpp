// Random units with a d x m matrix R. The forms in which the projections read it are made when they
// are first needed and then kept, so that a call on one row does not pay for them.
#include "features/integer_projection.hpp"
#include "features/projected_map.hpp"
#include "features/zero_skipping_projection.hpp"

namespace randnet {
namespace {

// Below this share of nonzeros, adding rows of R beats a dense product.
constexpr double kSparseDensity = 0.06;

// Skipping zeros pays up to one nonzero in this many inputs: each of its multiply-adds needs a
// load.
constexpr Index kInputsPerNonzero = 3;
// The stricter limit against 8-bit products, and against 16-bit ones if R in floats would not stay
// in any cache.
constexpr Index kInputsPerRareNonzero = 25;
constexpr Index kMostCachedWeights = Index{1} << 22;

class DenseMap final : public ProjectedMap {
 public:
  explicit DenseMap(Parts given)
      : ProjectedMap(std::move(given)),
        weights_(parts().matrix("weights", inputs(), units())),
        skipping_(offset_, scale_, weights_),
        suits_integers_(IntegerProjection::suits(scale_, weights_)) {}

  void fill(const Rows& x, RowBlock<double> out) const override {
    fill_in<double>(x, Arithmetic::float64, out);
  }
  void fill_single(const Rows& x, Arithmetic arithmetic, RowBlock<float> out) const override {
    fill_in<float>(x, arithmetic, out);
  }
  [[nodiscard]] Arithmetic arithmetic(Precision precision, Purpose purpose) const override;
  [[nodiscard]] Index rows_at_once(const Rows& x, Arithmetic arithmetic) const override;

 private:
  [[nodiscard]] RowMatrix dense_weights() const override { return weights_; }
  template <class T>
  [[nodiscard]] const RowMatrixOf<T>& weights_in() const {
    if constexpr (std::is_same_v<T, float>) {
      return single_weights_.get([this] { return RowMatrixOf<float>(weights_.cast<float>()); });
    } else {
      return weights_;
    }
  }
  template <class T>
  void fill_in(const Rows& x, Arithmetic arithmetic, RowBlock<T> out) const;
  template <class T>
  void scale_and_project(const Rows& x, Arithmetic arithmetic, RowBlock<T> out,
                         RowBlock<T> direct) const;
  template <class T>
  void project(const RowMatrixOf<T>& scaled, Arithmetic arithmetic, RowBlock<T> out) const;
  [[nodiscard]] RowMatrix project_sparse(const Rows& x) const;
  // The most nonzeros that a row may have for its projection to skip the zeros.
  [[nodiscard]] Index most_nonzeros(Arithmetic arithmetic) const;

  const RowMatrix& weights_;
  ZeroSkippingProjection skipping_;
  bool suits_integers_;
  Lazy<RowMatrixOf<float>> single_weights_;
  Lazy<IntegerProjection> eight_bits_, sixteen_bits_;
  Lazy<RowVector> zero_row_;  // the projection of a row of zeros, to which sparse entries add
};

Arithmetic DenseMap::arithmetic(Precision precision, Purpose purpose) const {
  if (!is_integer(precision) || !suits_integers_ || may_jump())
    return FeatureMap::arithmetic(precision, purpose);
  if (precision == Precision::int16) return Arithmetic::sixteen_bits;
  // With fewer inputs, 8 bits would add noise and save under a tenth of the time.
  if (purpose == Purpose::moments && 16 * inputs() >= units()) return Arithmetic::eight_bits;
  // The error of 16 bits is lost in the rounding to 8, so floats may stand in for them.
  return beats_floats(Bits::sixteen) ? Arithmetic::sixteen_bits : Arithmetic::float32;
}

Index DenseMap::rows_at_once(const Rows& x, Arithmetic arithmetic) const {
  // BLAS repacks R on every call.
  const bool by_blas = arithmetic <= Arithmetic::float32 && inputs() > kThin;
  if (by_blas || x.layout() == Rows::Layout::by_column) return kBlockRows;
  // Skipping zeros reads all of R for little arithmetic. One row stands for the rest.
  const bool skips = arithmetic != Arithmetic::float64 && skipping_.suits() &&
                     x.rows() > kRowsInCache &&
                     (x.slice(0, 1).read().array() != 0).count() <= most_nonzeros(arithmetic);
  return skips ? kBlockRows / 2 : kRowsInCache;
}

Index DenseMap::most_nonzeros(Arithmetic arithmetic) const {
  const bool only_rare =
      arithmetic == Arithmetic::eight_bits ||
      (arithmetic == Arithmetic::sixteen_bits && weights_.size() > kMostCachedWeights);
  return inputs() / (only_rare ? kInputsPerRareNonzero : kInputsPerNonzero);
}

template <class T>
void DenseMap::project(const RowMatrixOf<T>& scaled, Arithmetic arithmetic, RowBlock<T> out) const {
  if constexpr (std::is_same_v<T, double>) {
    thin_product<double>(out, scaled, weights_, false);
  } else if (arithmetic == Arithmetic::float32) {
    thin_product<float>(out, scaled, weights_in<float>(), false);
  } else {
    const Bits bits = arithmetic == Arithmetic::eight_bits ? Bits::eight : Bits::sixteen;
    const auto pack = [&] { return IntegerProjection(weights_, bits); };
    (bits == Bits::eight ? eight_bits_ : sixteen_bits_).get(pack).project(scaled, out);
  }
}

RowMatrix DenseMap::project_sparse(const Rows& x) const {
  const RowVector& zero_row = zero_row_.get([this] {
    RowVector sum = RowVector::Zero(units());
    for (Index j = 0; j < inputs(); ++j) sum -= offset_[j] * scale_[j] * weights_.row(j);
    return sum;
  });
  // Always in double: centring cancels here, after the product instead of before it.
  RowMatrix out = zero_row.replicate(x.rows(), 1);
  x.for_each_entry([&](Index i, Index j, double value) {
    const double scaled = value * scale_[j];
    const double* weights = &weights_(j, 0);
    vector_kernels().add_vectors(&weights, &scaled, 1, out.cols(), &out(i, 0));
  });
  return out;
}

template <class T>
void DenseMap::scale_and_project(const Rows& x, Arithmetic arithmetic, RowBlock<T> out,
                                 RowBlock<T> direct) const {
  const bool skips = std::is_same_v<T, float> && skipping_.suits() && !x.is_walk();
  RowMatrixOf<T> scaled(x.rows(), inputs());
  x.read<T>(scaled, skips ? skipping_.origin() : offset_, scale_);
  std::vector<Index> remaining;
  if constexpr (std::is_same_v<T, float>) {
    if (skips) {
      remaining = skipping_.project(scaled, most_nonzeros(arithmetic), out);
      scaled.rowwise() += skipping_.shift();
    }
  }
  if (direct_link_) direct = scaled;
  if (x.is_walk()) return running_product<T>(out, scaled, weights_in<T>());
  if (!skips || std::ssize(remaining) == x.rows()) return project<T>(scaled, arithmetic, out);
  if (remaining.empty()) return;
  RowMatrixOf<T> dense(remaining.size(), inputs());
  RowMatrixOf<T> projected(dense.rows(), units());
  for (Index k = 0; k < dense.rows(); ++k) dense.row(k) = scaled.row(remaining[k]);
  project<T>(dense, arithmetic, projected);
  for (Index k = 0; k < dense.rows(); ++k) out.row(remaining[k]) = projected.row(k);
}

template <class T>
void DenseMap::fill_in(const Rows& x, Arithmetic arithmetic, RowBlock<T> out) const {
  const bool sparse = x.density() < kSparseDensity && !direct_link_;
  const Index step = sparse ? kBlockRows : rows_per_read(inputs(), rows_at_once(x, arithmetic));
  project_and_activate<T>(x, step, out,
                          [&](const Rows& part, RowBlock<T> block, RowBlock<T> direct) {
                            if (sparse) {
                              block = project_sparse(part).cast<T>();
                            } else {
                              scale_and_project<T>(part, arithmetic, block, direct);
                            }
                          });
}

const bool kDenseIsRegistered = register_map<DenseMap>("dense");

}  // namespace
}  // namespace randnet
