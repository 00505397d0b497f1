// Random units whose R is held as the signs of Hadamard blocks.
#include "features/hadamard_projection.hpp"
#include "features/projected_map.hpp"

namespace randnet {
namespace {

class HadamardMap final : public ProjectedMap {
 public:
  explicit HadamardMap(Parts given)
      : ProjectedMap(std::move(given)),
        signs_(parts().matrix("signs")),
        single_signs_(signs_.cast<float>()) {
    require(are_hadamard_signs(signs_, inputs(), units()),
            "'signs' do not match the layer's size.");
  }

  void fill(const Rows& x, RowBlock<double> out) const override { fill_with(signs_, x, out); }
  void fill_single(const Rows& x, Arithmetic, RowBlock<float> out) const override {
    fill_with(single_signs_, x, out);
  }

 private:
  [[nodiscard]] RowMatrix dense_weights() const override {
    return hadamard_weights(signs_, inputs(), units());
  }

  template <class T>
  void fill_with(const RowMatrixOf<T>& signs, const Rows& x, RowBlock<T> out) const {
    const auto project = [&](const Rows& part, RowBlock<T> projected, RowBlock<T> direct) {
      RowMatrixOf<T> scaled(part.rows(), inputs());
      part.read<T>(scaled, offset_, scale_);
      if (direct_link_) direct = scaled;
      project_hadamard<T>(signs, scaled, projected);
    };
    const Index step = rows_per_read(inputs(), rows_at_once(x, Arithmetic::float64));
    project_and_activate<T>(x, step, out, project);
  }

  const RowMatrix& signs_;
  RowMatrixOf<float> single_signs_;
};

const bool kHadamardIsRegistered = register_map<HadamardMap>("hadamard");

}  // namespace
}  // namespace randnet
