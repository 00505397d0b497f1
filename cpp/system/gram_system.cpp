#include "system/gram_system.hpp"

#include <cmath>

#include "support/buffer.hpp"

namespace randnet {

GramSystem::GramSystem(const Context& context, std::shared_ptr<const Moments> moments,
                       bool fit_intercept)
    : System(std::move(moments), fit_intercept) {
  const Moments& sums = this->moments();
  if (!fit_intercept) {
    uncentred_gram_ = sums.gram;
    uncentred_gram_.add_gram<double>(context,
                                     RowMatrix(std::sqrt(sums.weight) * sums.feature_mean));
    uncentred_gram_.mirror();
  }
  set_gram(context, std::make_unique<StoredGram>(fit_intercept ? sums.gram : uncentred_gram_));
}

GramSystem::GramSystem(const Context& context, const System& whole, const Moments& held_out,
                       std::shared_ptr<const Moments> rest)
    : System(std::move(rest), whole.has_intercept()) {
  const Index count = held_out.rows->size();
  RowMatrix rows = large_matrix(count + 1, width());
  rows.topRows(count) = held_out.rows->weights.cwiseSqrt().asDiagonal() * held_out.rows->features;
  // The last row is the mean correction. With an intercept it is larger, since the mean of the
  // remaining rows moves away from the held-out ones.
  const double weight = whole.moments().weight;
  const double stretch = has_intercept() ? weight / (weight - held_out.weight) : 1;
  rows.row(count) =
      std::sqrt(stretch * held_out.weight) * (held_out.feature_mean - whole.feature_origin());
  set_gram(context, std::make_unique<DowndatedGram>(whole.matrix().stored(), std::move(rows)));
}

void GramSystem::set_gram(const Context& context, std::unique_ptr<const GramOperator> gram) {
  gram_ = std::move(gram);
  set_sums(has_intercept() ? Matrix() : cross_of(context, moments(), false),
           gram_->diagonal().cwiseMax(0));
}

}  // namespace randnet
