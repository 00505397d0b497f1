#include "features/chain.hpp"

namespace randnet {

Chain::Chain(Members given) : Composite("chain", std::move(given)) {
  for (std::size_t k = 1; k < members().size(); ++k) {
    require(members()[k]->inputs() == members()[k - 1]->width(),
            "Each layer of a chain must take as many columns as the one before it gives.");
  }
}

template <class T, class Fill>
void Chain::in_turn(const Rows& x, RowBlock<T> out, const Fill& fill) const {
  Rows rows = x;
  RowMatrix held;
  for (std::size_t k = 0; k + 1 < members().size(); ++k) {
    RowMatrixOf<T> features(x.rows(), members()[k]->width());
    fill(*members()[k], rows, features);
    held = features.template cast<double>();
    rows = Rows::dense("A hidden layer", held);
  }
  fill(last(), rows, out);
}

void Chain::fill(const Rows& x, RowBlock<double> out) const {
  in_turn<double>(x, out, [](const FeatureMap& map, const Rows& rows, RowBlock<double> own) {
    map.fill(rows, own);
  });
}

void Chain::fill_single(const Rows& x, Arithmetic /*arithmetic*/, RowBlock<float> out) const {
  in_turn<float>(x, out, [](const FeatureMap& map, const Rows& rows, RowBlock<float> own) {
    map.fill_single(rows, Arithmetic::float32, own);
  });
}

}  // namespace randnet
