// Free text as a few numbers: a linear map of the TF-IDF weights of its terms. Some of the numbers
// are leading singular directions, and the rest are the scores of a ridge regression on the
// targets.
#pragma once

#include <string>

#include "features/table/targets.hpp"
#include "features/text/ngrams.hpp"
#include "support/context.hpp"

namespace randnet {

// Texts fall in this many folds by their hash, and each is scored by the regression that left its
// fold out. So a row's own target never reaches its numbers, which depend on its text alone.
inline constexpr Index kTextFolds = 8;

using Terms = RowVectorOf<std::uint32_t>;

struct Vocabulary {
  Eigen::Ref<const Terms> terms;                  // ascending
  Eigen::Ref<const RowVectorOf<float>> rarities;  // their inverse document frequencies
};

struct TextModel {
  Terms terms;
  RowVectorOf<float> rarities;
  // A row for each term: the directions, and then `scores` columns for each fold in turn.
  FloatRows weights;
  Index scores = 0;
};

// `texts` are distinct and in random order, and `places` has the position of each row's, or -1.
// With constant targets there are only directions. Gives nothing if the texts share no terms, or
// tell nothing of the targets.
std::optional<TextModel> fit_text_model(const Context& context,
                                        const std::vector<std::string>& texts,
                                        const std::vector<Index>& places, const Dataset& data);

// A row for each text.
FloatRows text_coordinates(const Context& context, const std::vector<std::string>& texts,
                           const Vocabulary& vocabulary, const Eigen::Ref<const FloatRows>& weights,
                           Index scores);

}  // namespace randnet
