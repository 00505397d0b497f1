// Takes rows back out of what was learned, and refuses those that can be shown not to be in it.
#pragma once

#include <string>

#include "data/sample_index.hpp"
#include "moments/moments.hpp"

namespace randnet {

// How much there is of some rows.
struct Tally {
  Index rows = 0;
  Vector weights;  // of each class, if there are classes, and last of all the rows
};

// What a model has of its rows.
struct Knowledge {
  const Moments& moments;
  Tally tally;
  const SampleIndex* sample;  // this and its rows may be null
  const Dataset* sampled_rows;
  std::vector<std::string> class_names;  // for errors
  bool targets_have_units;               // unlike 0/1 targets, whose sums cannot be swamped
  // Every row that lacks a target, or null. The moments and the tally's weights leave these out.
  const SampleIndex* incomplete = nullptr;
};

struct Remainder {
  Moments moments;
  Tally tally;
  std::optional<SampleIndex> sample;
  std::optional<SampleIndex> incomplete;  // none if no such row is left
  // Whether the rows that went varied so much more than the rest that rounding may have spoiled it.
  bool is_swamped = false;
};

// `taken` is the tally of `data`.
Remainder forget(const Context& context, const Features& features, const Knowledge& known,
                 const Dataset& data, const Tally& taken);

}  // namespace randnet
