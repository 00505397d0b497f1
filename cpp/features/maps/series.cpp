// The series layer. A block of 16 dilated kernels runs over one signal, whose ends are repeated.
// For each kernel and threshold, four features describe the positions whose response is above it.
#include <bit>

#include "features/convolution/pooled_map.hpp"
#include "features/convolution/series_input.hpp"

namespace randnet {
namespace {

class SeriesMap final : public PooledMap {
 public:
  explicit SeriesMap(Parts given)
      : PooledMap(std::move(given)),
        length_(parts().count("length")),
        offset_(parts().vector("offset")),
        scale_(parts().vector("scale", offset_.size())) {
    require(length_ <= kLongestSeries, "'length' is too large.");
    const Index count = ceil_div(width(), kSeriesFeatures);
    const RowMatrix& mixes = parts().matrix("mixes", count, offset_.size());
    const RowMatrix& weights = parts().matrix("weights", count, kSeriesTaps * kSeriesKernels);
    const RowMatrix& thresholds =
        parts().matrix("thresholds", count, kSeriesThresholds * kSeriesKernels);
    require(std::max(mixes.cwiseAbs().maxCoeff(), weights.cwiseAbs().maxCoeff()) <= 64,
            "'mixes' or 'weights' are too large.");
    const RowVector& spans = parts().vector("spans", count);
    const RowVector& dilations = parts().vector("dilations", count);
    const RowVector& overhangs = parts().vector("overhangs", count);
    for (Index k = 0; k < count; ++k) {
      const Weights kernels = Eigen::Map<const Weights>(&weights(k, 0));
      blocks_.push_back({mixes.row(k), Parts::index_in("spans", spans[k], 0, length_),
                         Parts::index_in("dilations", dilations[k], 1, length_),
                         Parts::index_in("overhangs", overhangs[k], 0, 2) == 1,
                         k > 0 && spans[k] == spans[k - 1] && mixes.row(k) == mixes.row(k - 1),
                         kernels.cast<float>(), kernels.colwise().sum(),
                         Eigen::Map<const Thresholds>(&thresholds(k, 0))});
      const KernelGroup& block = blocks_.back();
      require(std::popcount(static_cast<std::size_t>(block.span)) <= 1,
              "'spans' should be zero or powers of two.");
      padding_ = std::max(padding_, kSeriesTaps / 2 * block.dilation);
    }
  }

  [[nodiscard]] Index inputs() const override { return offset_.size() * length_; }
  [[nodiscard]] bool takes(Index columns) const override {
    return columns > offset_.size() * kShortestSeries;
  }
  [[nodiscard]] double multiply_adds() const override {
    return static_cast<double>(4 * length_ * width());
  }
  void pool(const Rows& x, RowBlock<double> out) const override { pool_series<double>(x, out); }
  void pool(const Rows& x, RowBlock<float> out) const override { pool_series<float>(x, out); }

 private:
  template <class T, Index Count>
  using PerKernel = Eigen::Array<T, Count, kSeriesKernels, Eigen::RowMajor>;
  using Weights = PerKernel<double, kSeriesTaps>;
  using Thresholds = PerKernel<double, kSeriesThresholds>;

  struct KernelGroup {
    RowVector mix;
    Index span, dilation;
    bool overhangs, shares_signal;  // with the block before it
    PerKernel<float, kSeriesTaps> weights;
    PerKernel<double, 1> sums;  // of the weights
    Thresholds thresholds;
  };

  // A padded signal less its first value, so that floats hold it exactly however high its level.
  struct Padded {
    Eigen::ArrayXf values;
    double origin = 0;
  };

  void pad(const Eigen::ArrayXd& signal, Padded& padded) const {
    padded.origin = signal[0];
    padded.values.resize(signal.size() + 2 * padding_);
    padded.values.head(padding_).setZero();
    padded.values.segment(padding_, signal.size()) = (signal - padded.origin).cast<float>();
    padded.values.tail(padding_).setConstant(padded.values[padding_ + signal.size() - 1]);
  }

  template <class T>
  PerKernel<T, kSeriesFeatures / kSeriesKernels> pooled(const KernelGroup& block,
                                                        const Padded& signal) const {
    const Index length = signal.values.size() - 2 * padding_;
    const Index margin = block.overhangs ? 0 : series_margin(length, block.dilation);
    const Index positions = length - 2 * margin;
    const PerKernel<float, kSeriesThresholds> thresholds =
        (block.thresholds.rowwise() - signal.origin * block.sums).template cast<float>();
    std::array<Runs, kSeriesThresholds> runs{};
    vector_kernels().count_runs(
        {&signal.values[padding_ + margin - kSeriesTaps / 2 * block.dilation], positions,
         block.dilation, block.weights.data(), thresholds.data(), runs.data()});
    PerKernel<T, kSeriesFeatures / kSeriesKernels> features;
    const T share = 1 / static_cast<T>(positions);
    for (Index k = 0; k < kSeriesThresholds; ++k) {
      for (Index lane = 0; lane < kSeriesKernels; ++lane) {
        const auto above = static_cast<T>(runs[k].above[lane]);
        features(k, lane) = share * above;
        features(kSeriesThresholds + k, lane) =
            (share * static_cast<T>(runs[k].earliness[lane]) - above / 2) / (above + 1);
        features(2 * kSeriesThresholds + k, lane) = share * static_cast<T>(runs[k].longest[lane]);
        features(3 * kSeriesThresholds + k, lane) = share * static_cast<T>(runs[k].count[lane]);
      }
    }
    return features;
  }

  template <class T>
  void pool_series(const Rows& x, RowBlock<T> out) const {
    Padded signal;
    for (Index row = 0; row < x.rows(); ++row) {
      const RowMatrix levels = series_levels(x.slice(row, 1), offset_, scale_);
      Index first = 0;
      for (const KernelGroup& block : blocks_) {
        if (!block.shares_signal) pad(series_signal(levels, block.mix, block.span), signal);
        const auto features = pooled<T>(block, signal);
        std::copy_n(features.data(), std::min(kSeriesFeatures, width() - first), &out(row, first));
        first += kSeriesFeatures;
      }
    }
  }

  Index length_;  // of the longest series that it was drawn from
  const RowVector &offset_, &scale_;
  std::vector<KernelGroup> blocks_;
  Index padding_ = 0;  // the furthest that a kernel overhangs
};

const bool kSeriesIsRegistered = register_map<SeriesMap>("series");

}  // namespace
}  // namespace randnet
