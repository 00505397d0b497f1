// What the dense and Hadamard maps share: H = activation(((X - offset) * scale) R + bias), with the
// scaled inputs appended if there is a direct link. They differ in how they multiply by R.
#pragma once

#include <array>

#include "features/feature_map.hpp"
#include "support/products.hpp"

namespace randnet {

inline constexpr std::array kActivations{"tanh",   "sigmoid", "relu",     "sin", "hardlim",
                                         "radbas", "tribas",  "softplus", "gelu"};
// Pairs are drawn from all but one of this many parts of the rows.
inline constexpr Index kPairParts = 3;

class ProjectedMap : public FeatureMap {
 public:
  explicit ProjectedMap(Parts given);

  [[nodiscard]] Index inputs() const final { return offset_.size(); }
  [[nodiscard]] Index units() const { return bias_.size(); }
  [[nodiscard]] Index width() const final { return units() + (direct_link_ ? inputs() : 0); }
  [[nodiscard]] Partition partition() const final { return partition_; }

  [[nodiscard]] double multiply_adds() const final;
  [[nodiscard]] bool suits_floats(const ColumnStatistics& inputs) const final;
  [[nodiscard]] bool is_diverse(const ColumnStatistics& inputs, Index dimension) const final;
  [[nodiscard]] double dynamic_range(const ColumnStatistics& inputs) const final;
  [[nodiscard]] RowVector sensitivities(const Context& context, const Matrix& readout,
                                        const RowMatrix& columns) const final;

 protected:
  [[nodiscard]] std::vector<Block> make_blocks() const final;
  [[nodiscard]] virtual RowMatrix dense_weights() const = 0;
  // Takes `step` rows at a time through project(rows, units, direct), and activates the units.
  // `direct` is for the scaled inputs, and has no columns without a direct link.
  template <class T, class Project>
  void project_and_activate(const Rows& x, Index step, RowBlock<T> out,
                            const Project& project) const {
    for (Index first = 0; first < x.rows(); first += step) {
      const Rows part = x.slice(first, step);
      RowBlock<T> block = out.block(first, 0, part.rows(), units());
      project(part, block, out.block(first, units(), part.rows(), width() - units()));
      activate<T>(block);
    }
  }

  const RowVector& offset_;
  const RowVector& scale_;
  const bool direct_link_;

  // Whether a small error in a unit's input can make a large one in its value.
  [[nodiscard]] bool may_jump() const {
    return function_ != nullptr || activation_ == Activation::hardlim;
  }

 private:
  // Adds the biases first.
  template <class T>
  void activate(RowBlock<T> sums) const {
    if (function_ != nullptr) {
      const RowMatrix values =
          function_->apply(sums.template cast<double>().rowwise() + bias_, units());
      sums = values.cast<T>();
    }
    require(function_ != nullptr
                ? sums.allFinite()
                : float_kernels<T>().activate(activation_, View<T>(sums).strided(), bias_in<T>()),
            "X is too large: the hidden layer overflowed. Check its values, scale it, or use "
            "precision='float64'.");
  }
  template <class T>
  [[nodiscard]] const T* bias_in() const {
    if constexpr (std::is_same_v<T, float>) {
      return single_bias_.data();
    } else {
      return bias_.data();
    }
  }

  const RowVector& bias_;
  RowVectorOf<float> single_bias_;
  const HostFunction* function_ = nullptr;  // if set, in place of the next
  Activation activation_{};
  Partition partition_;
};

}  // namespace randnet
