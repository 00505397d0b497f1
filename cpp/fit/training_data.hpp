// What is known of the training rows, apart from their moments.
#pragma once

#include "data/sample_index.hpp"
#include "fit/request.hpp"

namespace randnet {

struct TrainingData {
  std::shared_ptr<const FeatureMap> map;
  Index rows = 0, outputs = 0;
  double weight = 0;
  std::optional<Index> stored_rows;     // how many the moments hold, unless they hold sums
  Vector class_weights;                 // empty unless the targets are one class a row
  const SampleIndex* sample = nullptr;  // null without sampled_rows
  std::optional<Dataset> sampled_rows;
  std::optional<Dataset> all_rows;         // if they are at hand
  std::vector<Split> given_splits;         // of all_rows
  std::optional<Dataset> incomplete_rows;  // those that lack a target, each once

  [[nodiscard]] Shape shape() const {
    return {rows, map->width(), outputs, incomplete_rows ? incomplete_rows->rows() : 0};
  }
  // The size of the matrix that is solved. Moments that hold sums do not go back to holding rows
  // after `forget`, so this may exceed the number of rows.
  [[nodiscard]] Index gram_size() const { return stored_rows.value_or(map->width()); }

  template <class Visit>
  void for_each_dataset(const Visit& visit) {
    for (std::optional<Dataset>* dataset : {&sampled_rows, &all_rows, &incomplete_rows}) {
      if (*dataset) visit(**dataset);
    }
  }
};

}  // namespace randnet
