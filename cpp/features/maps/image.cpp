// The image layer. Each patch is divided by its contrast and multiplied by the filters. What lies
// beyond a threshold, on either side, is averaged over cells of 2 x 2 tiles, and its root is taken.
// A unit adds a few of those values, each with a sign.
#include "features/convolution/picture.hpp"
#include "features/convolution/pooled_map.hpp"
#include "support/products.hpp"

namespace randnet {
namespace {

class ImageMap final : public PooledMap {
 public:
  explicit ImageMap(Parts given)
      : PooledMap(std::move(given)),
        picture_(parts().count("height"), parts().count("width"), parts().count("channels"),
                 parts().count("shrink"), parts().count("side")),
        offset_(parts().vector("offset", picture_.channels())),
        scale_(parts().vector("scale", picture_.channels())),
        least_variance_(parts().vector("least_variance", 1)[0]),
        threshold_(parts().vector("threshold", 1)[0]),
        tops_(edges("tops", picture_.places_down())),
        lefts_(edges("lefts", picture_.places_across())) {
    const RowMatrix& filters = parts().matrix("filters", std::ssize(picture_.taps()));
    count_ = filters.cols();
    require(pooled_width() < Index{1} << 28, "There are too many filters and tiles.");
    const RowMatrix& sources = parts().matrix("sources", width(), kMixedInUnit);
    const RowMatrix& signs = parts().matrix("signs", width(), kMixedInUnit);
    for (Index k = 0; k < sources.size(); ++k) {
      require(std::abs(signs(k)) == 1, "'signs' should be 1 or -1.");
      const Index source = Parts::index_in("sources", sources(k), 0, pooled_width());
      terms_.push_back(static_cast<std::uint32_t>(source + (signs(k) < 0 ? pooled_width() : 0)));
    }
    require(least_variance_ > 0, "'least_variance' should be positive.");
    filters_.float64.setZero(filters.rows(), kFiltersAtOnce * ceil_div(count_, kFiltersAtOnce));
    filters_.float64.leftCols(count_) = filters;
    filters_.float32 = filters_.float64.cast<float>();
  }

  [[nodiscard]] Index inputs() const override { return picture_.inputs(); }
  [[nodiscard]] double multiply_adds() const override {
    return static_cast<double>(filters_.float64.size()) *
           static_cast<double>(picture_.places_down()) *
           static_cast<double>(picture_.places_across());
  }
  void pool(const Rows& x, RowBlock<double> out) const override { pool_images<double>(x, out); }
  void pool(const Rows& x, RowBlock<float> out) const override { pool_images<float>(x, out); }

 private:
  // The edges of the tiles along one side.
  [[nodiscard]] std::vector<Index> edges(const char* name, Index places) const {
    std::vector<Index> found;
    for (const double edge : parts().vector(name)) {
      found.push_back(
          Parts::index_in(name, edge, found.empty() ? 0 : found.back() + 1, places + 1));
    }
    require(found.size() >= 3, "'tops' and 'lefts' should each bound at least two tiles.");
    return found;
  }
  [[nodiscard]] Index cells_down() const { return std::ssize(tops_) - 2; }
  [[nodiscard]] Index cells_across() const { return std::ssize(lefts_) - 2; }
  [[nodiscard]] Index pooled_width() const { return 2 * count_ * cells_down() * cells_across(); }

  // Two rows for each tile: the sums above the threshold, and those below its negative.
  template <class T>
  RowMatrixOf<T> tile_sums(const Rows& image) const {
    RowMatrix scaled = picture_.values(image);
    for (Index c = 0; c < scaled.cols(); ++c) {
      scaled.col(c) = (scaled.col(c).array() - offset_[c]) * scale_[c];
    }
    const RowMatrixOf<T> values = scaled.cast<T>();
    const RowMatrixOf<T> gains =
        (picture_.variances(scaled).array() + least_variance_).cast<T>().sqrt().inverse();
    require(values.allFinite() && (gains.array() > 0).all(),
            "X has pixels that are far larger than those that the layer was fitted on.");
    const RowMatrixOf<T>& filters = for_type<T>(filters_);
    RowMatrixOf<T> sums(2 * (cells_down() + 1) * (cells_across() + 1), filters.cols());
    std::vector<PatchView<T>> patches;
    for (Index tile = 0; 2 * tile < sums.rows(); ++tile) {
      const Index down = tile / (cells_across() + 1), across = tile % (cells_across() + 1);
      patches.clear();
      for (Index top = tops_[down]; top < tops_[down + 1]; ++top) {
        for (Index left = lefts_[across]; left < lefts_[across + 1]; ++left) {
          patches.push_back({values.data() + picture_.start(top, left), gains(top, left)});
        }
      }
      float_kernels<T>().pool_patches({patches.data(), std::ssize(patches), picture_.taps().data(),
                                       View<const T>(filters).strided(), static_cast<T>(threshold_),
                                       &sums(2 * tile, 0), &sums(2 * tile + 1, 0)});
    }
    return sums;
  }

  template <class T>
  void pool_images(const Rows& x, RowBlock<T> out) const {
    const Index next_row = 2 * (cells_across() + 1);
    RowVectorOf<T> pooled(2 * pooled_width());
    for (Index image = 0; image < x.rows(); ++image) {
      const RowMatrixOf<T> sums = tile_sums<T>(x.slice(image, 1));
      for (Index part = 0; part * count_ < pooled_width(); ++part) {
        const Index down = part / 2 / cells_across(), across = part / 2 % cells_across();
        const Index first = down * next_row + 2 * across + part % 2;
        const Index area = (tops_[down + 2] - tops_[down]) * (lefts_[across + 2] - lefts_[across]);
        const auto tile = [&](Index step) { return sums.row(first + step).head(count_); };
        pooled.segment(part * count_, count_) =
            ((tile(0) + tile(2) + tile(next_row) + tile(next_row + 2)) * (1 / static_cast<T>(area)))
                .cwiseSqrt();
      }
      pooled.tail(pooled_width()) = -pooled.head(pooled_width());
      const std::uint32_t* term = terms_.data();
      for (T& unit : out.row(image)) {
        T sum = 0;
        for (Index k = 0; k < kMixedInUnit; ++k) sum += pooled[*term++];
        unit = sum;
      }
    }
  }

  Picture picture_;
  const RowVector &offset_, &scale_;
  double least_variance_, threshold_;
  std::vector<Index> tops_, lefts_;
  Index count_;  // of the filters, before they are padded
  std::vector<std::uint32_t>
      terms_;  // of each unit, among the pooled values and then their negatives
  struct {
    RowMatrixOf<float> float32;
    RowMatrix float64;
  } filters_;
};

const bool kImageIsRegistered = register_map<ImageMap>("image");

}  // namespace
}  // namespace randnet
