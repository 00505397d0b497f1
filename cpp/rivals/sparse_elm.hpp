// Sparse ELM (Bai et al., 2014): a hinge-loss machine without a bias. For each class against the
// rest, with y = +1 or -1 and K the kernel of the hidden activations, its dual is
//
//     minimise  x'Kx / 2 - y'x   over   0 <= y_i x_i <= C w_i,
//
// and the score of a row is sum_i x_i kernel(row, row i).
#pragma once

#include <optional>

#include "data/dataset.hpp"
#include "features/features.hpp"

namespace randnet {

struct HingeOptions {
  double cost;  // C
  bool linear;
  std::optional<double> gamma;  // none: 1 / the summed variances of the activations
  double tolerance;             // on the margins
  Index max_rounds;
  double cache_bytes;
};

struct HingeFit {
  RowMatrix dual;    // problems x rows; two classes are one problem, for the second
  RowMatrix primal;  // problems x width, for the linear kernel
  double gamma = 0;
  double violation = 0;  // the largest of any problem, like `rounds`
  Index rounds = 0;
  double rounding = 0;  // about how far the rounding of K may have moved a margin
};

// The targets are one 0/1 column for each class.
HingeFit fit_hinge(const Context& context, const Features& features, const Dataset& data,
                   const HingeOptions& options);

// The peak memory of fit_hinge, and of rbf_scores. `item` is the bytes of one activation.
double hinge_bytes(const Context& context, double rows, double width, double classes, double item,
                   double cache_bytes);
double rbf_bytes(const Context& context, double rows, double width, double support, double item);

// Rows of x by problems, under the RBF kernel. `dual` is problems x rows of `support`.
RowMatrix rbf_scores(const Context& context, const Features& features, const Rows& support,
                     const RowMatrix& dual, double gamma, const Rows& x);

}  // namespace randnet
