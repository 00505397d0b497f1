#include "features/text/text_model.hpp"

#include <array>

#include "features/table/float_algebra.hpp"
#include "features/text/sparse_rows.hpp"
#include "support/decompositions.hpp"
#include "support/random.hpp"

namespace randnet {
namespace {

constexpr Index kMostTerms = Index{1} << 16;
constexpr std::size_t kMostTextBytes = std::size_t{1} << 23;  // that a model is fitted on
constexpr Index kTextDirections = 24, kSketchWidth = 32, kMostTextScores = 8;
constexpr int kPowerSteps = 2, kMostRidgeSteps = 25;
constexpr float kTextRidge = 0.5F;        // a text's weights have a length of 1
constexpr double kLeastTextEvidence = 3;  // in standard errors of the held-out correlation
static_assert(kTextFolds % kSparseLanes == 0 && kSketchWidth % kSparseLanes == 0);

Index fold_of(const std::string& text) { return static_cast<Index>(hash_bytes(text) % kTextFolds); }

// Words and runs of characters count equally, though there are far more of the second.
SparseRow weighted_terms(const std::vector<TermCount>& counts, const Vocabulary& vocabulary) {
  const std::uint32_t *terms = vocabulary.terms.data(), *end = terms + vocabulary.terms.size();
  SparseRow row;
  std::array<float, 2> squares{};
  for (const std::uint32_t* place = terms; const auto [term, count] : counts) {
    place = std::lower_bound(place, end, term);
    if (place == end || *place != term) continue;
    const float value = std::sqrt(static_cast<float>(count)) * vocabulary.rarities[place - terms];
    row.push_back({static_cast<std::int32_t>(place - terms), value});
    squares[term % 2] += value * value;
  }
  for (auto& [column, value] : row) value /= std::sqrt(2 * squares[terms[column] % 2] + 1e-30F);
  return row;
}

// The commonest terms. One that is in a single text could tell nothing of another.
TextModel vocabulary_of(const std::vector<std::vector<TermCount>>& texts) {
  std::vector<std::uint32_t> counts(kTermLimit), terms;
  for (const auto& text : texts) {
    for (const TermCount& own : text) {
      if (++counts[own.term] == 2) terms.push_back(own.term);
    }
  }
  std::ranges::sort(terms, std::greater(),
                    [&](auto term) { return std::pair(counts[term], term); });
  terms.resize(std::min(std::ssize(terms), kMostTerms));
  std::ranges::sort(terms);
  TextModel model{Terms::Map(terms.data(), std::ssize(terms))};
  model.rarities = model.terms.unaryExpr([&](std::uint32_t term) {
    return static_cast<float>(1 + std::log(static_cast<double>(texts.size()) / counts[term]));
  });
  return model;
}

// A randomized SVD (Halko, Martinsson and Tropp, 2011), with its basis on the side of the texts.
FloatRows leading_directions(const Context& context, const SparseRows& by_text,
                             const SparseRows& by_term) {
  Random random(0, 0);
  FloatRows basis(by_text.size(), kSketchWidth);
  for (float& entry : basis.reshaped()) entry = static_cast<float>(random.normal());
  for (int step = 0; step < kPowerSteps; ++step) {
    basis = sparse_product(context, by_text, sparse_product(context, by_term, basis));
    const Matrix found = orthonormalize(context, basis.cast<double>() / basis.norm());
    basis.setZero();
    basis.leftCols(found.cols()) = found.cast<float>();
  }
  const FloatRows spans = sparse_product(context, by_term, basis);
  const Eigenpairs pairs = eigenpairs(context, gram(context, Matrix(spans.cast<double>())));
  const Index rank = (pairs.values.array() > 1e-6 * pairs.values[0]).count();
  Matrix axes = pairs.vectors.leftCols(std::min(rank, kTextDirections));
  axes *= pairs.values.head(axes.cols()).cwiseSqrt().cwiseInverse().asDiagonal();
  return float_product(spans, FloatRows(axes.cast<float>()));
}

struct FoldRidges {
  FloatRows weights;
  double correlation = 0;  // of the targets with their out-of-fold scores
};

// Conjugate gradients, for all folds and targets at once. It stops where held-out texts do best.
FoldRidges fit_fold_ridges(const Context& context, const SparseRows& by_text,
                           const SparseRows& by_term, const std::vector<Index>& folds,
                           const FloatRows& targets, const Eigen::VectorXf& weights) {
  const Index outputs = targets.cols(), lanes = kTextFolds * outputs;
  FloatRows masks = weights.replicate(1, lanes);
  for (Index i = 0; i < masks.rows(); ++i)
    masks.row(i).segment(folds[i] * outputs, outputs).setZero();
  const auto dots = [](const FloatRows& a, const FloatRows& b) {
    RowVector sums = RowVector::Zero(a.cols());
    for (Index i = 0; i < a.rows(); ++i) sums += a.row(i).cwiseProduct(b.row(i)).cast<double>();
    return RowVectorOf<float>(sums.cwiseMax(1e-30).cast<float>());
  };
  FloatRows rest =
      sparse_product(context, by_term, masks.cwiseProduct(targets.replicate(1, kTextFolds)));
  FloatRows direction = rest, found = FloatRows::Zero(rest.rows(), lanes);
  FloatRows held = FloatRows::Zero(targets.rows(), outputs);
  RowVectorOf<float> size = dots(rest, rest);
  const FloatRows weighted = weights.asDiagonal() * targets;
  FoldRidges best;
  for (int step = 0, last_gain = 0; step < kMostRidgeSteps && step < last_gain + 3; ++step) {
    const FloatRows moved = sparse_product(context, by_text, direction);
    const FloatRows image =
        sparse_product(context, by_term, masks.cwiseProduct(moved)) + kTextRidge * direction;
    const RowVectorOf<float> lengths = size.cwiseQuotient(dots(direction, image));
    found += direction * lengths.asDiagonal();
    rest -= image * lengths.asDiagonal();
    const RowVectorOf<float> before = std::exchange(size, dots(rest, rest));
    direction = rest + direction * size.cwiseQuotient(before).asDiagonal();
    for (Index i = 0; i < held.rows(); ++i) {
      held.row(i) += moved.row(i).cwiseProduct(lengths).segment(folds[i] * outputs, outputs);
    }
    const double correlation =
        weighted.cwiseProduct(held).sum() /
        std::sqrt(weighted.cwiseProduct(targets).sum() * weights.dot(held.rowwise().squaredNorm()));
    if (!(correlation > 1.001 * best.correlation)) continue;
    best = {found, correlation};
    last_gain = step;
  }
  return best;
}

// The mean targets of each of the first `count` texts. A text's rows share its faults, so its
// weight is only the root of theirs.
Subsample targets_by_text(const Context& context, const std::vector<Index>& places, Index count,
                          const Dataset& data) {
  require(std::ssize(places) == data.rows(), "The texts do not match the rows.");
  Subsample rows;
  read_targets(data, 0, rows);
  if (rows.targets.isZero(0)) return {};
  const FloatRows axes = principal_axes(context, rows, kMostTextScores).cast<float>();
  const FloatRows targets = float_product(rows.targets, axes);
  Subsample texts{
      {}, FloatRows::Zero(count, axes.cols()), Eigen::VectorXf::Constant(count, 1e-20F)};
  for (Index i = 0; i < data.rows(); ++i) {
    if (places[i] < 0 || places[i] >= count) continue;
    texts.targets.row(places[i]) += rows.weights[i] * targets.row(i);
    texts.weights[places[i]] += rows.weights[i];
  }
  texts.targets.array().colwise() /= texts.weights.array();
  texts.weights = texts.weights.cwiseSqrt() / texts.weights.cwiseSqrt().mean();
  centre<float>(texts.targets, texts.weights.cast<double>());
  return texts;
}

}  // namespace

std::optional<TextModel> fit_text_model(const Context& context,
                                        const std::vector<std::string>& texts,
                                        const std::vector<Index>& places, const Dataset& data) {
  std::vector<Index> folds;
  for (std::size_t bytes = 0; folds.size() < texts.size() && bytes < kMostTextBytes;) {
    bytes += texts[folds.size()].size();
    folds.push_back(fold_of(texts[folds.size()]));
  }
  const Index count = std::ssize(folds);
  std::vector<std::vector<TermCount>> counts(count);
  const auto for_each_text = [&](const auto& visit) {
    context.parallel_for(ceil_div(count, 64), [&](Index block, int) {
      for (Index i = 64 * block; i < std::min(64 * (block + 1), count); ++i) visit(i);
    });
  };
  for_each_text([&](Index i) { counts[i] = terms_of(texts[i]); });
  TextModel model = vocabulary_of(counts);
  if (model.terms.size() == 0) return std::nullopt;
  SparseRows by_text(count);
  for_each_text([&](Index i) {
    by_text[i] = weighted_terms(std::exchange(counts[i], {}), {model.terms, model.rarities});
  });
  const SparseRows by_term = transposed(by_text, model.terms.size());

  FoldRidges ridges{FloatRows(model.terms.size(), 0)};
  const Subsample means = targets_by_text(context, places, count, data);
  model.scores = means.targets.cols();
  if (model.scores > 0) {
    ridges = fit_fold_ridges(context, by_text, by_term, folds, means.targets, means.weights);
    const double effective_texts = static_cast<double>(count * count) / means.weights.squaredNorm();
    if (ridges.correlation * std::sqrt(effective_texts) < kLeastTextEvidence) return std::nullopt;
  }
  const FloatRows directions = leading_directions(context, by_text, by_term);
  model.weights.resize(model.terms.size(), directions.cols() + ridges.weights.cols());
  model.weights.leftCols(directions.cols()) = directions;
  model.weights.rightCols(ridges.weights.cols()) = ridges.weights;
  return model;
}

FloatRows text_coordinates(const Context& context, const std::vector<std::string>& texts,
                           const Vocabulary& vocabulary, const Eigen::Ref<const FloatRows>& weights,
                           Index scores) {
  const Index directions = weights.cols() - kTextFolds * scores;
  require(vocabulary.rarities.size() == vocabulary.terms.size() &&
              weights.rows() == vocabulary.terms.size() && scores >= 0 && directions >= 0,
          "The weights of a text model do not match its terms.");
  FloatRows found = FloatRows::Zero(std::ssize(texts), directions + scores);
  context.parallel_for(ceil_div(found.rows(), 64), [&](Index block, int) {
    for (Index i = 64 * block; i < std::min(64 * (block + 1), found.rows()); ++i) {
      const Index own = directions + fold_of(texts[i]) * scores;
      for (const auto [term, value] : weighted_terms(terms_of(texts[i]), vocabulary)) {
        found.row(i).head(directions) += value * weights.row(term).head(directions);
        found.row(i).tail(scores) += value * weights.row(term).segment(own, scores);
      }
    }
  });
  return found;
}

}  // namespace randnet
