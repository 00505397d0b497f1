"""A wide model chooses alpha anew only when its rows have grown by a fifth."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from outputs.problems import regression, stored_copies
from randnet import ReadoutClassifier, ReadoutRegressor, merge

X, Y = regression(900, 260, 3, noise=1)
CLASSES = Y.argmax(axis=1)


def first(model, y):
    return model.fit(X[:500], y[:500])


@pytest.mark.parametrize("penalty", ["ridge", "nuclear", "rank"])
def test_small_batches_are_solved_exactly_at_the_last_alpha(penalty, tmp_path):
    model = first(ReadoutClassifier(penalty=penalty), CLASSES)
    alpha, path = model.alpha_, model.path_
    rank = {"rank": model.rank_} if penalty == "rank" else {}
    for twin in (*stored_copies(model, tmp_path), model):
        for end in (530, 560, 590):
            twin.partial_fit(X[end - 30 : end], CLASSES[end - 30 : end], classes=[0, 1, 2])
            assert twin.alpha_ == alpha
        assert_array_equal(twin.path_.scores, path.scores)
        exact = ReadoutClassifier(penalty=penalty, alpha=alpha, **rank).fit(X[:590], CLASSES[:590])
        assert_allclose(twin.coef_, exact.coef_, atol=1e-8)
        twin.partial_fit(X[590:620], CLASSES[590:620])
        fresh = ReadoutClassifier(penalty=penalty).fit(X[:620], CLASSES[:620])
        assert_allclose(twin.predict_proba(X), fresh.predict_proba(X), atol=1e-6)


def test_a_regressor_keeps_its_intervals_and_an_alpha_for_each():
    model = first(ReadoutRegressor(penalty="ridge", alpha_per_target=True), Y)
    alphas, deviations = model.alpha_, model.predict(X, return_std=True)[1]
    model.partial_fit(X[500:550], Y[500:550])
    assert_array_equal(model.alpha_, alphas)
    assert_array_equal(model.predict(X, return_std=True)[1], deviations)


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model.partial_fit(X[500:502], CLASSES[500:502], sample_weight=[60, 60]),
        lambda model: model.partial_fit(X[500:502], [7, 7]),
        lambda model: model.partial_fit(X[500:502], CLASSES[500:502], classes=[7]),
        lambda model: model.set_params(penalty="ridge").partial_fit(X[500:502], CLASSES[500:502]),
        lambda model: model.forget(X[:2], CLASSES[:2]),
        lambda model: merge([model, ReadoutClassifier().partial_fit(X[500:502], CLASSES[500:502])]),
    ],
)
def test_any_other_change_chooses_anew(change):
    model = first(ReadoutClassifier(), CLASSES)
    before = model.path_.alphas[0]
    changed = change(model)
    assert changed._training.recent is None
    assert changed.path_.alphas[0] != before


def test_a_fading_stream_goes_on_choosing():
    model = first(ReadoutRegressor(half_life=100), Y)
    tops = {
        model.partial_fit(X[k : k + 5], Y[k : k + 5]).path_.alphas[0] for k in range(500, 600, 5)
    }
    assert np.isin(len(tops), [4, 5])
