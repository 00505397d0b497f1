#include "readout/walks.hpp"

#include <algorithm>

#include "support/products.hpp"

namespace randnet {
namespace {

template <class T>
class Walker {
 public:
  Walker(const Features& features, const Readout& readout, const Walks& walks)
      : features_(features),
        intercept_(readout.intercept),
        peaks_(readout.left.cwiseAbs().colwise().maxCoeff().cwiseMax(1e-300)),
        weights_((readout.left * peaks_.cwiseInverse().asDiagonal()).template cast<T>()),
        inputs_(walks.orders.cols()) {
    for (Index input = 0; const Index column : walks.sources) inputs_.at(column).push_back(input++);
  }

  // A step that changes no cell repeats the last scores exactly, and costs nothing.
  void walk(const RowVector& start, const RowVector& row, const Index* order,
            RowBlock<double> out) const {
    const Index columns = std::ssize(inputs_);
    std::vector<Index> places{0};  // of each step's row among those visited
    RowMatrix waiting(std::min(kRowsInCache, out.rows()), row.size());
    RowMatrix scores(out.rows(), out.cols());
    RowVector now = waiting.row(0) = start;
    Index visited = 1, scored = 0;
    for (Index step = 0; step < 2 * columns; ++step) {
      const RowVector& goal = step < columns ? row : start;
      const std::vector<Index>& own = inputs_[order[step % columns]];
      if (now(own) != goal(own)) {
        if (visited - scored == waiting.rows()) {
          score(waiting, scores.middleRows(std::exchange(scored, visited), waiting.rows()));
        }
        now(own) = goal(own);
        waiting.row(visited++ - scored) = now;
      }
      places.push_back(visited - 1);
    }
    score(waiting, scores.middleRows(scored, visited - scored));
    out = scores(places, Eigen::placeholders::all);
  }

 private:
  void score(const RowMatrix& rows, RowBlock<double> out) const {
    RowMatrixOf<T> hidden(out.rows(), features_.width()), product(out.rows(), out.cols());
    features_.compute<T>(Rows::dense("X", rows).slice(0, out.rows()).as_walk(), hidden);
    tile_product<T>(product, hidden, weights_, false);
    out = (product.template cast<double>() * peaks_.asDiagonal()).rowwise() + intercept_;
  }

  const Features& features_;
  RowVector intercept_, peaks_;
  RowMatrixOf<T> weights_;
  std::vector<std::vector<Index>> inputs_;  // of each column
};

template <class T>
RowMatrix walk_all(const Context& context, const Walker<T>& walker, const RowMatrix& x,
                   const Walks& walks, Index outputs) {
  const Index count = walks.orders.rows(), steps = 2 * walks.orders.cols() + 1;
  RowMatrix scores(x.rows() * count * steps, outputs);
  context.parallel_for(x.rows() * count, [&](Index task, int) {
    const Index walk = task % count;
    walker.walk(walks.background.row(walk % walks.background.rows()), x.row(task / count),
                &walks.orders(walk, 0), scores.middleRows(task * steps, steps));
  });
  require(scores.allFinite(), "X is too large: the prediction overflowed.");
  return scores;
}

}  // namespace

RowMatrix scores_of_walks(const Context& context, const Features& features, const Readout& readout,
                          const Rows& x, const Walks& walks) {
  const auto orders = walks.orders.array();
  require(walks.background.rows() > 0 && walks.background.cols() == x.cols() &&
              std::ssize(walks.sources) == x.cols() && orders.size() > 0 &&
              (0 <= orders && orders < orders.cols()).all(),
          "The walks do not match the rows.");
  const Index outputs = readout.intercept.size();
  require(readout.left.rows() == features.width() && readout.left.cols() == outputs,
          "The readout does not match the layer.");
  return features.is_single()
             ? walk_all(context, Walker<float>(features, readout, walks), x.read(), walks, outputs)
             : walk_all(context, Walker<double>(features, readout, walks), x.read(), walks,
                        outputs);
}

}  // namespace randnet
