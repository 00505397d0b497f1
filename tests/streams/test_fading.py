import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import Ridge

from outputs.problems import regression, stored_copies, with_gaps
from randnet import (
    ELMClassifier,
    ELMRegressor,
    ReadoutClassifier,
    ReadoutRegressor,
    merge,
    study,
)
from randnet._data import sample


def faded(rows, half_life):
    return 2.0 ** (-np.arange(rows)[::-1] / half_life)


def streamed(model, X, y, cuts=(1, 7, 30, 31, 120), weights=None):
    for rows in np.split(np.arange(len(X)), cuts):
        model.partial_fit(
            X[rows], y[rows], sample_weight=None if weights is None else weights[rows]
        )
    return model


@pytest.mark.parametrize("width", [15, 100, 300])
@pytest.mark.parametrize("half_life", [0.5, 40, 1e9])
def test_a_stream_and_a_fit_are_a_weighted_ridge(width, half_life, rng):
    X, Y = regression(200, width)
    weights = rng.uniform(0.5, 2, 200)
    expected = Ridge(3).fit(X, Y, weights * faded(200, half_life)).predict(X)
    model = ReadoutRegressor(penalty="ridge", alpha=3, half_life=half_life)
    for found in (clone(model).fit(X, Y, weights), streamed(model, X, Y, weights=weights)):
        assert_allclose(found.predict(X), expected, atol=1e-8)


@pytest.mark.parametrize("kind", ["values", "gaps", "classes"])
def test_so_is_an_automatic_alpha_and_a_calibration(kind):
    X, Y = regression(noise=0.5)
    y = {"values": Y, "gaps": with_gaps(Y), "classes": Y[:, :3].argmax(axis=1)}[kind]
    make = ReadoutClassifier if kind == "classes" else ReadoutRegressor
    stream, batch = streamed(make(half_life=60), X, y), make().fit(X, y, faded(200, 60))
    assert stream.alpha_ == pytest.approx(batch.alpha_)
    method = "predict_proba" if kind == "classes" else "predict"
    assert_allclose(getattr(stream, method)(X), getattr(batch, method)(X), atol=1e-4)


def test_a_row_without_weight_ages_no_other():
    X, Y = regression()
    model, kept = ReadoutRegressor(alpha=3, half_life=20), np.arange(200) % 3 > 0
    expected = clone(model).fit(X[kept], Y[kept]).coef_
    assert_allclose(streamed(model, X, Y, weights=1.0 * kept).coef_, expected, atol=1e-9)


def test_the_sample_follows_the_weights_in_any_batches(monkeypatch, tmp_path):
    monkeypatch.setattr(sample, "capacity", lambda columns: 300)
    X, Y = regression(20_000, 5, 2)
    model = ReadoutRegressor(half_life=500)
    batch = clone(model).fit(X, Y)
    expected = batch._training.learned.sample
    for twin in stored_copies(streamed(model, X[:9000], Y[:9000], [50, 5000]), tmp_path):
        found = streamed(twin, X[9000:], Y[9000:], range(100, 11_000, 100))
        assert_array_equal(found._training.learned.sample.X, expected.X)
        assert found.alpha_ == pytest.approx(batch.alpha_)
    ages = -500 * np.log2(expected.index.weights)
    assert len(ages) == 300
    assert np.median(ages) == pytest.approx(500, rel=0.25)


def test_class_weights_do_not_count_twice_in_the_calibration(monkeypatch, rng):
    monkeypatch.setattr(sample, "capacity", lambda columns: 2000)
    y = rng.integers(2, size=30_000)
    X = rng.normal(size=(30_000, 2)) + y[:, None] / 2
    model = ReadoutClassifier(class_weight={1: 4}, half_life=1e5).fit(X, y)
    assert model.predict_proba([[0.25, 0.25]])[0, 1] == pytest.approx(0.8, abs=0.03)


@pytest.mark.parametrize("layer", [None, "table"])
def test_it_follows_a_drift_and_keeps_a_class_that_has_gone(layer, rng):
    X = rng.normal(size=(6000, 2))
    y = ((X[:, 0] > 0) == (np.arange(6000) < 4000)).astype(int)
    y[:10] = 2
    scores = {}
    for half_life in (None, 50):
        model = ELMClassifier(40, layer=layer, half_life=half_life, random_state=0)
        scores[half_life] = streamed(model, X[:5500], y[:5500], range(2000, 5500, 500)).score(
            X[5500:], y[5500:]
        )
        assert_array_equal(model.classes_, [0, 1, 2])
    assert scores[None] < 0.2
    assert scores[50] > 0.9


def test_rows_with_gaps_are_dropped_once_they_have_faded_out():
    X, Y = regression(3000, 3)
    model = ReadoutRegressor(alpha=1, half_life=5)
    streamed(model, X, with_gaps(Y), range(50, 3000, 50))
    assert len(model._training.learned.incomplete_rows.y) < 420


def test_merged_streams_each_end_now():
    X, Y = regression()
    parts = [ReadoutRegressor(half_life=30).fit(X[k::2], Y[k::2]) for k in (0, 1)]
    expected = ReadoutRegressor().fit(X, Y, faded(100, 30).repeat(2))
    assert_allclose(merge(parts).coef_, expected.coef_, atol=1e-6)


def test_refusals(tmp_path):
    X, Y = regression()
    model = ReadoutRegressor(half_life=30).fit(X, Y).set_params(half_life=None)
    for twin in stored_copies(model, tmp_path):
        with pytest.raises(ValueError, match="forget cannot go with half_life"):
            twin.forget(X[-1:], Y[-1:])
    with pytest.raises(ValueError, match="half_life must be None or a positive number"):
        ReadoutRegressor(half_life=0).fit(X, Y)
    with pytest.raises(ValueError, match="calibrate cannot go with half_life"):
        study.calibrate(ELMRegressor(half_life=9), X, Y)
