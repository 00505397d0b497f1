"""Seeded problems, and the comparisons that the stream tests share."""

import pickle
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from randnet import ELMClassifier, ELMRegressor, RandomLayer, ReadoutClassifier, ReadoutRegressor
from randnet._data.inputs import check_inputs
from randnet._runtime import core
from randnet._runtime.threads import computing

WIDTH = 24
TARGETS = ("classes", "labels", "value", "values")


@dataclass
class Problem:
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None

    def rows(self, rows, layout=np.asarray):
        """The arguments of fit, partial_fit and forget."""
        y = self.y[rows]
        return {
            "X": layout(self.X[rows]),
            "y": y if y.ndim == 1 or layout is np.asarray else layout(y),
            "sample_weight": None if self.weights is None else self.weights[rows],
        }


def make_problem(rng, rows, target, *, weighted=False, duplicates=False, columns=WIDTH):
    X = rng.normal(1, 1, size=(rows, columns)) * (rng.random((rows, columns)) < 0.7)
    signal = (X - 0.7) @ rng.normal(size=(columns, 4)) / np.sqrt(columns)
    signal += 0.3 * rng.normal(size=signal.shape)
    y = {
        "classes": np.array(["pear", "fig", "apple", "quince"])[signal.argmax(axis=1)],
        "labels": (signal > 0).astype(np.int8),
        "value": 50 + signal[:, 0],
        "values": np.maximum(signal, 0),
    }[target]
    if duplicates:  # some with their targets, and some with targets of their own
        copies, originals = rng.integers(rows, size=(2, rows // 3))
        X[copies] = X[originals]
        y[copies[::2]] = y[originals[::2]]
    return Problem(X, y, rng.uniform(0.1, 3, rows) if weighted else None)


def make_model(problem, target, hidden, **settings):
    classifies = target in ("classes", "labels")
    if not hidden:
        return (ReadoutClassifier if classifies else ReadoutRegressor)(**settings)
    layer = FrozenEstimator(RandomLayer(WIDTH, random_state=0).fit(problem.X))
    return (ELMClassifier if classifies else ELMRegressor)(layer=layer, **settings)


def random_chunks(rng, rows, most=6):
    cuts = rng.choice(np.arange(1, len(rows)), rng.integers(1, most), replace=False)
    return np.split(rng.permutation(rows), np.sort(cuts))


def random_layout(rng):
    return (np.asarray, np.asarray, sparse.csr_array, sparse.csc_matrix)[rng.integers(4)]


def streamed(model, problem, chunks):
    model = clone(model)
    for rows in chunks:
        model.partial_fit(**problem.rows(rows))
    return model


def assert_close(actual, expected, tolerance):
    """Relative to the largest entry."""
    assert_allclose(actual, expected, rtol=0, atol=tolerance * np.abs(expected).max())


def sums_of(model):
    with computing() as context:
        return core.as_sums(context, model._training.learned.moments).to_arrays()


def assert_same_moments(actual, expected, tolerance=1e-8):
    found, wanted = sums_of(actual), sums_of(expected)
    for name in ("weight", "feature_mean", "target_mean", "target_squares", "gram", "cross"):
        assert_close(found[name], wanted[name], tolerance)


def scores_of(model, X):
    return model._solution.scores(check_inputs(model, X, reset=False), None)


def assert_same_model(actual, expected, X, tolerance=1e-8):
    found, wanted = (getattr(model, "readout_", model) for model in (actual, expected))
    assert_close(found.coef_, wanted.coef_, tolerance)
    assert_close(scores_of(actual, X), scores_of(expected, X), tolerance)
    assert actual.alpha_ == pytest.approx(expected.alpha_, rel=100 * tolerance)
    if hasattr(expected, "classes_"):
        assert_array_equal(actual.classes_, expected.classes_)
    if hasattr(expected, "predict_proba"):
        assert_close(actual.predict_proba(X), expected.predict_proba(X), 100 * tolerance)


@contextmanager
def refused(model, message):
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        yield
    assert pickle.dumps(model) == before
