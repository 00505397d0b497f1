#include "support/cholesky.hpp"

#include <algorithm>

#include "support/blas.hpp"

namespace randnet {
namespace {

// Rounding a column of tiles disturbs the matrix by at most about this times its sum of squares. At
// 16 bits: 1 / (46,300 sqrt(12)) for the steps, and 3 / sqrt(192) from the Frobenius norm to the
// spectral one. The steps of 8 bits are 90 times as large.
constexpr double disturbance_per_square(Bits bits) { return bits == Bits::eight ? 1.3e-4 : 1.4e-6; }

// target = target L^-T, or target L^-1. The target is contiguous and column-major.
template <class T>
void divide_by(View<const T> lower, const char* transpose, T* target, Index rows) {
  const T one = 1;
  blas<T>().trsm("R", "L", transpose, "N", BlasInt(rows), BlasInt(lower.rows), &one, lower.data,
                 BlasInt(lower.rows), target, BlasInt(rows));
}

// Left-looking: a tile takes all of its updates at once, while it is in cache.
template <class T>
class Elimination {
 public:
  Elimination(const Symmetric& symmetric, const Vector& scaling, double allowed, Triangle<T>& lower)
      : symmetric_(symmetric),
        scaling_(scaling),
        allowed_(allowed),
        lower_(lower),
        rounded_(lower.tiles(), std::vector<RoundedTile>()),
        in_integers_(lower.tiles()) {}

  bool run(const Context& context) {
    bool positive = finish_diagonal(0);
    Bits bits = Bits::sixteen;
    for (Index j = 0; positive && j + 1 < lower_.tiles(); ++j) {
      Vector squares = Vector::Zero(lower_.tiles() - j - 1);
      context.parallel_for(squares.size(), [&](Index index, int) {
        const Index i = j + 1 + index;
        update(i, j);
        divide_by<T>(lower_.tile(j, j), "T", lower_.tile(i, j).data(), lower_.side(i));
        if (allowed_ > 0) squares[index] = round(i, j, bits);
        // Here and not between the steps, where the other threads would wait for it.
        if (index == 0) positive = finish_diagonal(i);
      });
      in_integers_[j] = allowed_ > 0 && disturbance_per_square(bits) * squares.sum() <= allowed_;
      // Each column is usually smaller than the last.
      const bool is_small = 1.5 * disturbance_per_square(Bits::eight) * squares.sum() <= allowed_;
      bits = is_small && beats_floats(Bits::eight) ? Bits::eight : Bits::sixteen;
      rounded_[j] = {};
    }
    return positive;
  }

 private:
  struct RoundedTile {
    PackedVectors rows;
    Eigen::ArrayXf steps, negated_steps;
  };

  // Tile (i, j) of the scaled matrix, less the products of the tiles to its left.
  void update(Index i, Index j) {
    auto tile = lower_.tile(i, j);
    tile = (lower_.part(scaling_, i).asDiagonal() * symmetric_.tile(i, j) *
            lower_.part(scaling_, j).asDiagonal())
               .template cast<T>();
    if (i == j) tile.diagonal().setOnes();
    for (Index k = 0, end = 0; k < j; k = end) {
      end = std::find(in_integers_.begin() + k, in_integers_.begin() + j, true) -
            in_integers_.begin();
      if (end > k) {
        gemm<T>(tile, lower_.tile(i, k, end - k), lower_.tile(j, k, end - k).transpose(), -1, 1);
      } else {
        subtract_rounded(i, j, end++);
      }
    }
  }

  void subtract_rounded(Index i, Index j, Index k) {
    if constexpr (std::is_same_v<T, float>) {
      using Output = PackedVectors::Output;
      const RoundedTile& left = rounded_[j][k];
      const RoundedTile& right = rounded_[i][k];
      PackedVectors::multiply<float>(View<float>(lower_.tile(i, j)).transposed(),
                                     {left.rows, 0, left.negated_steps.data()},
                                     {right.rows, 0, right.steps.data()}, 0, kTileSide,
                                     i == j ? Output::add_upper : Output::add);
    }
  }

  // Keeps a rounded copy of a finished tile, and returns its sum of squares.
  double round(Index i, Index j, Bits bits) {
    MatrixOf<float> tile = lower_.tile(i, j).template cast<float>();
    const Eigen::ArrayXf zeros = Eigen::ArrayXf::Zero(tile.rows());
    Eigen::ArrayXf squares = zeros, peaks = zeros, sums = zeros;
    for (const auto column : tile.colwise()) {
      squares += column.array().square();
      peaks = peaks.max(column.array().abs());
    }
    // Squares of smaller entries would vanish, and with them the bound on the inner products.
    const Eigen::ArrayXf steps = squares.binaryExpr(peaks, [bits](float square, float peak) {
      return static_cast<float>(finest_step(bits, std::sqrt(square) + 1e-15, peak));
    });
    RoundedTile rounded{PackedVectors(tile.rows(), kTileSide, bits), steps, -steps};
    rounded.rows.pack_columns(tile.transpose(), zeros.data(), steps.inverse().eval().data(),
                              kLargestInPair, sums.data(), 0, 0);
    rounded_[i].push_back(std::move(rounded));
    return squares.sum();
  }

  bool finish_diagonal(Index i) {
    update(i, i);
    auto tile = lower_.tile(i, i);
    int info = 0;
    blas<T>().potrf("L", BlasInt(tile.rows()), tile.data(), BlasInt(tile.rows()), &info);
    return info == 0 && tile.diagonal().allFinite();
  }

  const Symmetric& symmetric_;
  const Vector& scaling_;
  double allowed_;
  Triangle<T>& lower_;
  std::vector<std::vector<RoundedTile>> rounded_;  // of the rows of tiles that are still needed
  std::vector<bool> in_integers_;                  // for each column of tiles
};

}  // namespace

template <class T>
std::optional<Cholesky<T>> Cholesky<T>::factor(const Context& context, const Symmetric& symmetric,
                                               double shift, double slack) {
  Cholesky result;
  result.scaling_ = (symmetric.diagonal().array() + shift).rsqrt();
  if (!result.scaling_.allFinite()) return std::nullopt;
  Triangle<T>& lower = result.lower_ = Triangle<T>(symmetric.size());
  const double least_scaled_shift = shift * result.scaling_.cwiseAbs2().minCoeff();
  const double allowed = std::is_same_v<T, float> ? slack * least_scaled_shift : 0;
  if (!Elimination<T>(symmetric, result.scaling_, allowed, lower).run(context)) return std::nullopt;
  for (Index i = 0; i < lower.tiles(); ++i) {
    const double least = lower.tile(i, i).diagonal().minCoeff();
    result.least_pivot_ = std::min(result.least_pivot_, least * least);
  }
  context.parallel_for(std::is_same_v<T, float> ? lower.tiles() : 0, [&](Index i, int) {
    MatrixOf<T> inverse = MatrixOf<T>::Identity(lower.side(i), lower.side(i));
    divide_by<T>(lower.tile(i, i), "N", inverse.data(), inverse.rows());
    lower.tile(i, i) = inverse;
  });
  return result;
}

template <class T>
Matrix Cholesky<T>::solve(const Context& context, const Matrix& right_sides) const {
  constexpr Index kColumns = 256;  // so that they stay in cache
  if (right_sides.cols() > 2 * kColumns) {
    auto solved = large_matrix<Matrix>(right_sides.rows(), right_sides.cols());
    context.parallel_for(ceil_div(solved.cols(), kColumns), [&](Index index, int) {
      const Index first = index * kColumns, count = std::min(kColumns, solved.cols() - first);
      solved.middleCols(first, count) = solve(context, right_sides.middleCols(first, count));
    });
    return solved;
  }
  const Matrix scaled = scaling_.asDiagonal() * right_sides;
  const Vector peaks = scaled.cwiseAbs().colwise().maxCoeff().cwiseMax(1e-300).transpose();
  RowMatrixOf<T> x = (scaled * peaks.cwiseInverse().asDiagonal()).template cast<T>();
  const auto solve_part = [&](Index i, const char* transpose) -> RowMatrixOf<T> {
    const View<const T> tile = lower_.tile(i, i);
    if constexpr (std::is_same_v<T, float>) {
      const RowMatrixOf<T> given = lower_.part(x, i);
      tile_product<T>(lower_.part(x, i), *transpose == 'T' ? tile : tile.transposed(), given,
                      false);
    } else {
      divide_by<T>(tile, transpose, lower_.part(x, i).data(), x.cols());
    }
    return -lower_.part(x, i);
  };
  // Each thread takes a run of tiles, so that it can fetch one while it works on another.
  const auto in_runs = [&](Index first, Index end, const std::function<void(Index, bool)>& visit) {
    const Index length = std::max(ceil_div(end - first, context.threads()), Index{1});
    context.parallel_for(ceil_div(end - first, length), [&](Index run, int) {
      const Index last = std::min(first + (run + 1) * length, end) - 1;
      for (Index k = first + run * length; k <= last; ++k) visit(k, k < last);
    });
  };
  for (Index j = 0; j < lower_.tiles(); ++j) {
    const RowMatrixOf<T> negated = solve_part(j, "T");
    in_runs(j + 1, lower_.tiles(), [&](Index i, bool has_next) {
      tile_product<T>(lower_.part(x, i), lower_.tile(i, j), negated, true,
                      lower_.memory_of(i + 1, has_next ? j : -1));
    });
  }
  for (Index i = lower_.tiles() - 1; i >= 0; --i) {
    const RowMatrixOf<T> negated = solve_part(i, "N");
    in_runs(0, i, [&](Index j, bool has_next) {
      tile_product<T>(lower_.part(x, j), lower_.tile(i, j).transpose(), negated, true,
                      lower_.memory_of(i, has_next ? j + 1 : -1));
    });
  }
  return scaling_.asDiagonal() * x.template cast<double>() * peaks.asDiagonal();
}

template class Cholesky<float>;
template class Cholesky<double>;

}  // namespace randnet
