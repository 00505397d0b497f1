// One block's part of C = H'T, with the targets scaled into the range of T on the way.
//
// With few outputs it is summed while the features are in cache. With many, that sum would be
// larger than the block itself, so the features are kept, and C takes them some columns at a time.
#pragma once

#include <vector>

#include "data/rows.hpp"
#include "support/buffer.hpp"
#include "support/products.hpp"

namespace randnet {

template <class T>
class CrossSum {
 public:
  // `centred` has the block's targets less their `mean`, and `source` has them as they were given.
  CrossSum(Index width, const Rows& source, const RowMatrix& centred, const RowVector& mean,
           const Vector& weights)
      : steps_(Vector::Ones(width)), roots_(weights.cwiseSqrt()), largest_root_(roots_.maxCoeff()) {
    const Index outputs = centred.cols();
    if (width * outputs > kPutOff * (width + outputs)) {
      features_.resize(centred.rows(), width);
    } else {
      sum_.setZero(width, outputs);
    }
    if (outputs > kThin && source.layout() == Rows::Layout::labels) {
      classes_.resize(source.rows());
      source.for_each_entry([&](Index row, Index col, double) { classes_[row] = col; });
      shares_ = mean;
      total_.setZero(width);
      peaks_.setConstant(outputs, largest_root_);
      return;
    }
    peaks_.setConstant(outputs, 1e-300);
    for (Index i = 0; i < centred.rows(); ++i) {
      peaks_ = peaks_.cwiseMax(roots_[i] * centred.row(i).cwiseAbs());
    }
    targets_ = large_matrix<RowMatrixOf<T>>(centred.rows(), outputs);
    targets_ = (roots_.asDiagonal() * centred * peaks_.cwiseInverse().asDiagonal()).cast<T>();
  }

  // `features` are those of the rows from `first` on, times the roots of their weights.
  void add(RowBlock<T> features, Index first) {
    add_scaled(features, first, Column::Ones(features.rows()));
  }

  // The same for the levels of rounded features, with each row's RowStep::shrink.
  void add_levels(RowBlock<T> levels, Index first, const Eigen::ArrayXf& shrinks) {
    const auto roots = roots_.segment(first, levels.rows()).array() / largest_root_;
    add_scaled(levels, first, (roots / shrinks.cast<double>()).template cast<T>());
  }
  // What a level of each feature stands for.
  void set_steps(const RowVector& steps) { steps_ = largest_root_ * steps; }

  // Called once, after the last rows.
  void finish() {
    for (Index j = 0; !classes_.empty() && j < sum_.cols(); ++j) {
      total_ += largest_root_ * sum_.col(j).transpose().template cast<double>();
    }
  }

  // `columns` are those of C from `first` on.
  void add_to(Eigen::Ref<Matrix> columns, Index first) const {
    const Index count = columns.cols();
    const auto add_sum = [&](const auto& sum) {
      columns += steps_.asDiagonal() * sum.template cast<double>() *
                 peaks_.segment(first, count).asDiagonal();
    };
    if (classes_.empty()) {
      if (!is_put_off()) return add_sum(sum_.middleCols(first, count));
      MatrixOf<T> sum(columns.rows(), count);
      gemm<T>(sum, features_.transpose(), targets_.middleCols(first, count));
      return add_sum(sum);
    }
    columns -=
        Vector(steps_.cwiseProduct(total_.transpose())).lazyProduct(shares_.segment(first, count));
    if (!is_put_off()) return add_sum(sum_.middleCols(first, count));
    for (Index i = 0; i < features_.rows(); ++i) {
      if (classes_[i] < first || classes_[i] >= first + count) continue;
      columns.col(classes_[i] - first) +=
          roots_[i] * steps_.cwiseProduct(features_.row(i).transpose().template cast<double>());
    }
  }

 private:
  using Column = Eigen::Matrix<T, Eigen::Dynamic, 1>;
  static constexpr Index kPutOff = 128;

  void add_scaled(RowBlock<T> features, Index first, const Column& scales) {
    const Index count = features.rows();
    if (is_put_off()) {
      features_.middleRows(first, count) = scales.asDiagonal() * features;
    } else if (classes_.empty()) {
      const RowMatrixOf<T> targets = scales.asDiagonal() * targets_.middleRows(first, count);
      thin_product<T>(View<T>(sum_).transposed(), targets.transpose(), features, true);
    }
    // A row adds to its own class alone, which takes no product.
    for (Index i = 0; !classes_.empty() && i < count; ++i) {
      if (is_put_off()) {
        total_ += roots_[first + i] * scales[i] * features.row(i).template cast<double>();
        continue;
      }
      const auto share = static_cast<T>(roots_[first + i] / largest_root_ * scales[i]);
      sum_.col(classes_[first + i]) += share * features.row(i).transpose();
    }
  }

  [[nodiscard]] bool is_put_off() const { return sum_.size() == 0; }

  Vector steps_, roots_;
  double largest_root_;
  RowVector peaks_;
  RowMatrixOf<T> targets_, features_;
  MatrixOf<T> sum_;
  std::vector<Index> classes_;  // in place of the targets, with the two below
  RowVector shares_, total_;
};

}  // namespace randnet
