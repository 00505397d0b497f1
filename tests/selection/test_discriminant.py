"""Least squares masks a class between others, and the discriminant calibration does not."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_softmax

from export.cases import classes_in_a_line as in_a_line
from randnet import ReadoutClassifier
from randnet._training import training
from randnet.reference._losses import discriminants
from storage.helpers import reloaded


def test_it_is_linear_discriminant_analysis():
    X, y = in_a_line()
    model = ReadoutClassifier(penalty="ridge").fit(X, y)
    wanted = discriminants(X, np.eye(5)[y], model.alpha_, X)
    assert_allclose(log_softmax(model.decision_function(X), 1), log_softmax(wanted, 1), atol=1e-6)
    assert_allclose(
        model.coef_, ReadoutClassifier(penalty="ridge", alpha=model.alpha_).fit(X, y).coef_
    )


@pytest.mark.parametrize("penalty", ["nuclear", "ridge", "rank"])
def test_only_an_automatic_alpha_unmasks(penalty):
    model = ReadoutClassifier(penalty=penalty).fit(*in_a_line())
    X, y = in_a_line(seed=1)
    assert model.score(X, y) > 0.94
    assert model.predict_proba(X).max(axis=1).mean() == pytest.approx(model.score(X, y), abs=0.03)
    assert model.set_params(alpha=model.alpha_).fit(*in_a_line()).score(X, y) < 0.7


def test_classes_that_are_not_masked_keep_their_scores(rng):
    y = rng.integers(4, size=1000)
    X = rng.normal(size=(1000, 4)) + 2 * np.eye(4)[y]
    model = ReadoutClassifier().fit(X, y)
    assert_allclose(model.decision_function(X), X @ model.coef_.T + model.intercept_)


def test_a_stream_that_keeps_its_choice_renews_the_map(monkeypatch):
    monkeypatch.setattr(training, "_COSTLY_GRAM_SIZE", 1)
    X, y = in_a_line(3000)
    late = (y == 2) & (np.arange(3000) > 1000)
    model = ReadoutClassifier(penalty="ridge")
    for k in range(5):
        model.partial_fit(X[~late & (y == k)], y[~late & (y == k)], classes=range(6))
    alpha = model.alpha_
    assert model.partial_fit(X[late], y[late]).alpha_ == alpha
    assert_array_equal(model.predict(X), discriminants(X, np.eye(5)[y], alpha, X).argmax(axis=1))


def test_files_keep_it(tmp_path):
    X, y = in_a_line()
    model = ReadoutClassifier().fit(X, y)
    wanted = model.predict_proba(X[:30])
    for copy in (reloaded(model, tmp_path, resumable=True), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.predict_proba(X[:30]), wanted)


@pytest.mark.parametrize("seed", range(4))
def test_a_small_gain_in_labels_is_taken_if_the_log_loss_confirms_it(seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(10, size=1000)
    X = rng.normal(size=(1000, 30)) + 0.6 * rng.normal(size=(10, 30))[y]
    model = ReadoutClassifier(penalty="ridge").fit(X, y)
    assert_array_equal(model.predict(X), discriminants(X, np.eye(10)[y], model.alpha_, X).argmax(1))
