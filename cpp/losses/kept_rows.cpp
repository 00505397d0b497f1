#include "losses/kept_rows.hpp"

#include <algorithm>

namespace randnet {
namespace {

// Features are computed in chunks of this many rows, wherever a task begins, since their last bits
// may depend on the rows around them.
constexpr Index kChunkRows = 256;
constexpr Index kMostPassTasks = 32;
// Up to this many outputs, BLAS would spend much of its time on packing the features.
constexpr Index kMostUnpacked = 128;

}  // namespace

// The coefficients in type T, with each column scaled to 1 so that it stays within a float's range.
template <class T>
struct KeptRows::ScoreProduct {
  explicit ScoreProduct(const Matrix& coefficients) : intercept(coefficients.bottomRows(1)) {
    const auto whole = coefficients.topRows(coefficients.rows() - 1);
    peaks = whole.cwiseAbs().colwise().maxCoeff().cwiseMax(1e-300);
    const Index outputs = whole.cols();
    const bool is_padded = outputs > kMostColumnsApart && outputs <= kMostUnpacked;
    weights.setZero(whole.rows(), is_padded ? 8 * ceil_div(outputs, 8) : outputs);
    weights.leftCols(outputs) = (whole * peaks.cwiseInverse().asDiagonal()).template cast<T>();
  }

  [[nodiscard]] RowMatrix scores(View<const T> features, std::span<const T> upcoming) const {
    RowMatrixOf<T> product(features.rows, weights.cols());
    if (peaks.size() <= kMostColumnsApart || peaks.size() > kMostUnpacked) {
      tile_product<T>(product, features, weights, false);
    } else {
      // Each part of the sum fetches its share of the next block.
      const std::size_t share = upcoming.size() / ceil_div(features.cols, kMostThinTerms);
      for (Index first = 0; first < features.cols; first += kMostThinTerms) {
        const Index terms = std::min(kMostThinTerms, features.cols - first);
        unpacked_product<T>(product, features.col_range(first, terms),
                            weights.middleRows(first, terms), first > 0,
                            upcoming.subspan(first / kMostThinTerms * share, share));
      }
    }
    const auto found = product.leftCols(peaks.size()).template cast<double>();
    return (found * peaks.asDiagonal()).rowwise() + intercept;
  }

  RowMatrixOf<T> weights;
  RowVector peaks, intercept;
};

KeptRows::KeptRows(const Context& context, const Features& features, Dataset data, RowVector origin,
                   double most_bytes)
    : features_(features.for_moments()), data_(std::move(data)), origin_(std::move(origin)) {
  features_.require_fit(data_.inputs);
  require(origin_.size() == features_.width(), "The origin does not match the layer.");
  const double of_chunk =
      static_cast<double>(kChunkRows * features_.width() * (is_single() ? 4 : 8));
  const auto chunks = static_cast<Index>(std::clamp(most_bytes / of_chunk, 0.0, 1e12));
  kept_rows_ = std::min(data_.rows(), kChunkRows * chunks);
  is_single() ? keep(context, singles_) : keep(context, doubles_);
}

template <class T>
void KeptRows::keep(const Context& context, Buffer<T>& kept) {
  kept.resize(kept_rows_ * features_.width());
  auto all = RowMatrixOf<T>::Map(kept.data(), kept_rows_, features_.width());
  context.parallel_for(ceil_div(kept_rows_, kChunkRows), [&](Index chunk, int) {
    const Index first = chunk * kChunkRows;
    compute<T>(first, all.middleRows(first, std::min(kChunkRows, kept_rows_ - first)));
  });
}

template <class T>
void KeptRows::compute(Index first, RowBlock<T> out) const {
  const Rows x = data_.inputs.slice(first, out.rows());
  if (features_.map()->is_identity()) return x.read<T>(out, origin_);
  features_.compute_unscaled<T>(x, out);
  out.rowwise() -= origin_.cast<T>().eval();
}

template <class T, class Visit>
void KeptRows::for_blocks(const Buffer<T>& kept, const ScoreProduct<T>& product, Index first,
                          Index end, const Visit& visit) const {
  const Index width = features_.width();
  // With few outputs, reading the features is the cost, so both products use them while in cache.
  const Index step = product.weights.cols() > kThin ? kChunkRows : width > 512 ? 32 : 128;
  RowMatrixOf<T> scratch;
  for (; first < end; first += kChunkRows) {
    const Index count = std::min(kChunkRows, end - first);
    const bool is_kept = first < kept_rows_;
    if (!is_kept) {
      scratch.resize(count, width);
      compute<T>(first, scratch);
    }
    const View<const T> chunk(is_kept ? &kept[first * width] : scratch.data(), count, width, width,
                              1);
    for (Index top = 0; top < count; top += step) {
      const View<const T> block = chunk.row_range(top, std::min(step, count - top));
      const Index next = std::min((first + top + step) * width, std::ssize(kept));
      const auto upcoming =
          std::span(kept).subspan(next, std::min(step * width, std::ssize(kept) - next));
      RowMatrix scores = product.scores(block, upcoming);
      visit(first + top, block, scores);
    }
  }
}

template <class T>
LossSums KeptRows::sums_in(const Context& context, const Buffer<T>& kept,
                           const LossQuery& query) const {
  const Index outputs = query.loss.outputs, width = features_.width();
  const ScoreProduct<T> product(query.coefficients);
  // A task has a gradient of its own, so it must have several times as many rows as outputs.
  const Index least = std::max(ceil_div(data_.rows(), kMostPassTasks), 8 * outputs);
  const Index step = kChunkRows * ceil_div(least, kChunkRows);
  std::vector<LossSums> parts(ceil_div(data_.rows(), step));
  context.parallel_for(std::ssize(parts), [&](Index task, int) {
    LossSums& part = parts[task];
    RowMatrix gradient = RowMatrix::Zero(outputs, width);
    RowMatrixOf<T> recent(outputs, width);
    const Index end = std::min((task + 1) * step, data_.rows());
    for (Index first = task * step; first < end; first += kChunkRows) {
      context.check_interrupt();
      const Dataset chunk = data_.slice(first, kChunkRows);
      const RowMatrix targets = query.loss.targets_for(chunk.read_targets());
      const Vector weights = chunk.read_weights();
      const auto add_block = [&](Index top, View<const T> features, RowMatrix& scores) {
        part.add(query.loss.differentiate(scores, targets.middleRows(top - first, features.rows),
                                          weights.segment(top - first, features.rows),
                                          query.shrink));
        const RowMatrixOf<T> derivatives = scores.cast<T>();
        if (outputs > kMostUnpacked) return gemm<T>(recent, derivatives.transpose(), features);
        unpacked_product<T>(recent, derivatives.transpose(), features, top > first);
      };
      for_blocks(kept, product, first, first + chunk.rows(), add_block);
      gradient += recent.template cast<double>();
    }
    part.gradient = gradient.transpose();
  });
  LossSums total;
  for (const LossSums& part : parts) total.add(part);
  return total;
}

template <class T>
RowMatrix KeptRows::scores_in(const Context& context, const Buffer<T>& kept,
                              const Matrix& coefficients) const {
  const ScoreProduct<T> product(coefficients);
  RowMatrix all(data_.rows(), coefficients.cols());
  context.parallel_for(ceil_div(data_.rows(), kChunkRows), [&](Index chunk, int) {
    for_blocks(kept, product, chunk * kChunkRows, std::min((chunk + 1) * kChunkRows, data_.rows()),
               [&](Index top, View<const T>, const RowMatrix& scores) {
                 all.middleRows(top, scores.rows()) = scores;
               });
  });
  return all;
}

LossSums KeptRows::sums(const Context& context, const LossQuery& query) const {
  const Index columns = data_.targets.cols(), outputs = query.loss.outputs;
  require(query.coefficients.rows() == features_.width() + 1 &&
              query.coefficients.cols() == outputs && (columns == outputs || columns <= 2),
          "The coefficients do not match the layer or the targets.");
  return is_single() ? sums_in(context, singles_, query) : sums_in(context, doubles_, query);
}

RowMatrix KeptRows::scores(const Context& context, const Matrix& coefficients) const {
  return is_single() ? scores_in(context, singles_, coefficients)
                     : scores_in(context, doubles_, coefficients);
}

}  // namespace randnet
