// Rows that a solver passes over many times. It keeps the features of as many as a budget allows,
// and computes the others again in each pass. The sums do not depend on the budget or on the
// threads.
#pragma once

#include <functional>

#include "features/features.hpp"
#include "losses/loss.hpp"

namespace randnet {

// What one pass is asked: the sums of this loss at these scores.
struct LossQuery {
  Loss loss;
  Matrix coefficients;  // W, and in a last row the scores at the features' origin
  Matrix shrink;        // as in Loss::differentiate
};

using Pass = std::function<LossSums(const Context&, const LossQuery&)>;

class KeptRows {
 public:
  // The features are measured from `origin`. They are floats unless the precision is float64.
  KeptRows(const Context& context, const Features& features, Dataset data, RowVector origin,
           double most_bytes);

  [[nodiscard]] double bytes() const {
    return static_cast<double>(4 * singles_.size() + 8 * doubles_.size());
  }
  [[nodiscard]] LossSums sums(const Context& context, const LossQuery& query) const;
  [[nodiscard]] RowMatrix scores(const Context& context, const Matrix& coefficients) const;

 private:
  template <class T>
  struct ScoreProduct;

  [[nodiscard]] bool is_single() const { return features_.precision() != Precision::float64; }
  template <class T>
  void keep(const Context& context, Buffer<T>& kept);
  template <class T>
  void compute(Index first, RowBlock<T> out) const;
  // Calls visit(first row, features, scores) for each block of the rows from `first` to `end`.
  template <class T, class Visit>
  void for_blocks(const Buffer<T>& kept, const ScoreProduct<T>& product, Index first, Index end,
                  const Visit& visit) const;
  template <class T>
  LossSums sums_in(const Context& context, const Buffer<T>& kept, const LossQuery& query) const;
  template <class T>
  RowMatrix scores_in(const Context& context, const Buffer<T>& kept,
                      const Matrix& coefficients) const;

  Features features_;
  Dataset data_;
  RowVector origin_;
  Index kept_rows_ = 0;
  Buffer<float> singles_;
  Buffer<double> doubles_;
};

}  // namespace randnet
