"""A class too rare for a plain sample must still count in alpha, probabilities and pairs."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import TimeSeriesSplit

from problems import held_out_rows
from randnet import (
    ELMClassifier,
    RandomLayer,
    ReadoutClassifier,
    ReadoutRegressor,
    load,
    merge,
    save,
)
from randnet._data import sample as sampling
from randnet._runtime import core
from randnet._training.settings import THRESHOLDS

RARE = 20
PLANS = {  # the sides of G up to which leave-one-out, and folds, are used
    "leave-one-out": (1200, 4096),
    "folds": (0, 4096),
    "hold-out": (0, 0),
}


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr(sampling, "capacity", lambda columns: 200)


@pytest.fixture(params=PLANS)
def method(request, monkeypatch):
    monkeypatch.setattr(THRESHOLDS, "cheap_to_diagonalise", PLANS[request.param][0])
    monkeypatch.setattr(THRESHOLDS, "cheap_to_fold", PLANS[request.param][1])
    return request.param


def needles(seed, rows=20_000, distance=12):
    """The first rows are a rare class, far from the rest."""
    X = np.random.default_rng(seed).normal(size=(rows, 3))
    X[:RARE, 0] += distance
    return X, (np.arange(rows) < RARE).astype(int)


def sample_of(model):
    return model._training.learned.sample


@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("seed", range(3))
def test_a_rare_class_is_predicted(method, seed, class_weight):
    model = ReadoutClassifier(class_weight=class_weight).fit(*needles(seed))
    X = needles(100 + seed)[0]
    assert model.path_.method == method
    assert model.predict(X[:RARE]).mean() >= 0.8
    assert model.predict(X[RARE:]).mean() < 1e-3


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_rare_labels_and_values_are_predicted(form):
    (X, y), new = needles(0), needles(1)[0]
    Y = np.column_stack([y, y])
    labels = ReadoutClassifier().fit(X, form(Y)).predict(new)
    assert labels[:RARE].mean() >= 0.8
    assert labels[RARE:].mean() < 1e-3
    plain = Ridge(0).fit(X, Y).coef_[:, 0]
    assert_allclose(ReadoutRegressor().fit(X, form(Y)).coef_[:, 0], plain, rtol=0.3)


def test_probabilities_keep_to_the_true_share_of_a_class(method):
    model = ReadoutClassifier().fit(*needles(0, distance=1))
    assert sample_of(model).y.mean() > 0.05
    assert 0.0005 < model.predict_proba(needles(1, distance=1)[0])[:, 1].mean() < 0.002


def test_errors_equal_refits_weighed_by_the_odds_of_being_sampled(method):
    X, y = needles(0, rows=2000, distance=2)
    model = ReadoutClassifier(penalty="ridge", alpha=[300.0, 1.0]).fit(X, y)
    sample, T = sample_of(model), np.eye(2)[y]
    rows = np.array([np.flatnonzero((row == X).all(axis=1))[0] for row in sample.X])
    tests = [rows[test] for test in held_out_rows(model)] or rows[:, None]
    held = np.concatenate(tests)
    common_rows = np.sum(sample.y == 0) * 2.0**64 / sample.index.limit
    assert common_rows == pytest.approx(2000, rel=0.2)
    weights = (np.array([common_rows, RARE]) / np.bincount(y[held]))[y[held]]
    for alpha, score in zip(model.path_.alphas, model.path_.scores, strict=True):
        fits = [Ridge(alpha).fit(np.delete(X, t, 0), np.delete(T, t, 0)) for t in tests]
        scores = np.vstack([fit.predict(X[t]) for fit, t in zip(fits, tests, strict=True)])
        errors = np.mean((scores - T[held]) ** 2, axis=1)
        assert -score == pytest.approx(np.average(errors, weights=weights), rel=1e-8)


def test_a_hold_out_from_a_complete_sample_has_the_rare_class(monkeypatch, method):
    monkeypatch.setattr(sampling, "capacity", lambda columns: 5000)
    for seed in range(10):
        X, y = (part[RARE - 4 :] for part in needles(seed, rows=2000))
        assert ReadoutClassifier(alpha=0.01).fit(X, y).predict([[14, 0, 0]]) == 1


@pytest.mark.parametrize("seed", range(5))
def test_the_sample_is_the_same_however_the_rows_arrive(seed):
    random = np.random.default_rng(seed)
    y = random.choice(list("abcde"), 3000, p=[0.002, 0.8, 0.01, 0.148, 0.04])
    X = random.normal(size=(3000, 2))
    whole = ReadoutClassifier().fit(X, y)
    counts = np.bincount(sample_of(whole).y)
    assert np.all(counts >= np.minimum(np.unique(y, return_counts=True)[1], 200 // (4 * 5)))
    assert counts.sum() <= 250

    order = np.argsort(y)[:: 1 if seed % 2 else -1] if seed < 2 else random.permutation(3000)
    chunks = np.split(order, np.sort(random.choice(np.arange(1, 3000), 12, replace=False)))
    stream = ReadoutClassifier()
    for rows in chunks:
        stream.partial_fit(X[rows], y[rows])
    merged = merge([ReadoutClassifier().partial_fit(X[rows], y[rows]) for rows in chunks])
    for model in (stream, merged):
        assert_array_equal(sample_of(model).index.keys, sample_of(whole).index.keys)
        assert_array_equal(sample_of(model).y, sample_of(whole).y)
        assert_allclose(model.predict_proba(X), whole.predict_proba(X), atol=1e-5)


def test_rare_rows_are_saved_and_forgotten(tmp_path):
    X, y = needles(0)
    save(ReadoutClassifier().fit(X, y), tmp_path / "model", resumable=True)
    model = load(tmp_path / "model").forget(X[:5], y[:5])
    sample = sample_of(model)
    assert set(map(bytes, sample.X[sample.y == 1])) == set(map(bytes, X[5:RARE]))


def test_a_sample_without_one_class_is_reported():
    X, y = needles(0)
    model = ReadoutClassifier().partial_fit(X, y)
    learned, sample = model._training.learned, sample_of(model)
    rows, index = np.flatnonzero(sample.y == 0), sample.index  # as a file of format 1 may have it
    index = core.SampleIndex(
        index.keys[rows], sample.y[rows], index.weights[rows], index.limit, [0, 0]
    )
    model._training.learned = replace(learned, sample=replace(sample.taken(rows), index=index))
    with pytest.warns(UserWarning, match="No row of class 1 is held out.*not calibrated"):
        model.predict(X)


def test_splits_that_test_on_one_class_are_reported():
    X, y = needles(0, rows=100)
    with pytest.warns(UserWarning, match="No row of class 'rare' is held out"):
        model = ReadoutClassifier(cv=TimeSeriesSplit(3)).fit(X, np.array(["common", "rare"])[y])
    assert model.predict([[12, 0, 0], [0, 0, 0]]).tolist() == ["rare", "common"]


def test_pairs_are_drawn_from_a_rare_class():
    X, y = needles(0)
    model = ELMClassifier(10, weights="pairs", random_state=0)
    for layer in (clone(model).fit(X, y).layer_, model._new_layer().fit(X, y + 0.5 * y)):
        H = layer.transform(X)
        assert np.all(np.abs(H[:RARE].mean(axis=0) - H[RARE:].mean(axis=0)) > 1)


def test_pairs_never_form_a_column_for_each_class(monkeypatch):
    """For these rows those would take 720 GB."""
    monkeypatch.setattr(sampling, "capacity", lambda columns: 10**6)
    X = needles(0, rows=300_000)[0]
    layer = RandomLayer(5, weights="pairs").fit(X, np.arange(len(X)))
    assert np.linalg.matrix_rank(layer.weights_) == 3
