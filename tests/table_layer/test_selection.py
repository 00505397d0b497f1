"""The scale of the rules, alpha and the calibration, against searches that take no short cut."""

import ctypes
import pickle
from functools import cache

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.linear_model import Ridge

import randnet
from export.runtimes import compile_c, run_onnx
from randnet import TableLayer
from randnet._runtime import core
from table_layer.problems import classifier, regressor


def rows_with_codes(count, seed=0):
    """Four numbers and a column of rare levels, and the levels' effects."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(count // 20, size=count)
    return np.column_stack([rng.normal(size=(count, 4)), codes]), rng.normal(size=count)[codes]


def features_and_reserved(layer, X, y):
    """The rows are reserved by the hash of their inputs, to which targets of 0 add nothing."""
    H = layer.fit_transform(X, y)
    is_reserved = core.row_keys(core.Dataset(core.Rows(X), core.Rows(0 * X))) % 5 == 0
    assert 0.17 < is_reserved.mean() < 0.23
    return H, is_reserved


def ridge_errors(H, y, held):
    centre, mean = H[~held].mean(axis=0), y[~held].mean()
    train = H[~held] - centre
    values, axes = np.linalg.eigh(train.T @ train)
    along = (y[~held] - mean) @ train @ axes / (values + np.logspace(-4, 3, 29)[:, None])
    return np.mean(((H[held] - centre) @ axes @ along.T + mean - y[held, None]) ** 2, axis=0)


@pytest.mark.parametrize("penalty", ["ridge", "nuclear"])
@pytest.mark.parametrize("units", [690, 900])  # either side of what is diagonalised
def test_the_scale_and_alpha_are_as_good_as_the_best_of_a_grid(units, penalty, rng):
    X, effects = rows_with_codes(4000)
    y = np.floor(2 * X[:, 0]) * np.floor(X[:, 1]) + effects + 0.1 * rng.normal(size=len(X))
    layer = TableLayer(units, random_state=0)
    H, held = features_and_reserved(layer, X, y)
    _, first, count = layer._map.blocks[1]
    is_rule = np.isin(np.arange(units), range(first, first + count))
    heights = 2.0 ** np.arange(4, 11) / 2047 / layer._map.parts["rule_height"]
    errors = [ridge_errors(H * np.where(is_rule, height, 1), y, held).min() for height in heights]
    assert max(errors) > 1.03 * min(errors)  # so the scale matters
    model = regressor(n_hidden=units, penalty=penalty).fit(X, y)
    assert -model.path_.scores.max() == pytest.approx(min(errors), rel=0.01)


def test_copies_of_rows_are_validated_alike_in_integers(rng):
    X, effects = rows_with_codes(3000)
    rows = rng.integers(3000, size=4000)
    X, y = X[rows], (X[:, 0] + effects + rng.normal(size=3000))[rows]
    coarse, fine = (regressor(precision=name).fit(X, y).path_ for name in ("int16", "float64"))
    assert coarse.scores.max() == pytest.approx(fine.scores.max(), rel=1e-3)


def classes_of(X, effects, count):
    """Noisy in a narrow band, so that log-odds are far from a line in the scores."""
    signal = X[:, 0] + effects + 0.3 * np.random.default_rng(1).logistic(size=len(X))
    return np.digitize(signal, [1.5] if count == 2 else [-1.5, 0, 1.5])


def curved(scores, curvature):
    return scores + curvature * scores / (1 + 3 * np.abs(scores))


def test_the_bend_and_the_slope_minimise_cross_entropy():
    X, effects = rows_with_codes(6000)
    y, layer = classes_of(X, effects, 4), TableLayer(300, random_state=0)
    (H, held), T = features_and_reserved(layer, X, y), np.eye(4)[y]
    scores = Ridge(0.1).fit(H[~held], T[~held]).predict(H[held])
    scores += T.mean(axis=0) - T[~held].mean(axis=0)
    smoothed = T[held] + (0.25 - T[held]) / (held.sum() + 2)

    def fit(curvature):
        def loss(slope, targets):
            return -np.sum(targets * log_softmax(slope * curved(scores, curvature), axis=1))

        slope = minimize_scalar(loss, args=(smoothed,)).x
        return loss(slope, T[held]) + (curvature > 0), curvature, slope

    _, curvature, slope = min(map(fit, (0, 1, 3, 10, 30)))
    assert curvature > 0
    model = classifier(n_hidden=300, penalty="ridge", alpha=0.1, precision="float64").fit(X, y)
    wanted = softmax(slope * curved(model.decision_function(X), curvature), axis=1)
    np.testing.assert_allclose(model.predict_proba(X), wanted, atol=1e-6)


def test_few_held_out_rows_leave_the_threshold_near_a_tie():
    shifts = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(150, 3))
        model = classifier().fit(X, X[:, 0] + rng.logistic(size=150) / 2 > 0)
        grid = np.linspace(-2, 2, 400)[:, None] * [1, 0, 0]
        scores = model.layer_.transform(grid) @ model.readout_.coef_[0] + model.readout_.intercept_
        shifts.append(scores[np.abs(model.decision_function(grid)).argmin()])
    # On 30 rows Platt's own threshold would stray by about 0.25.
    assert np.sqrt(np.mean(np.square(shifts))) < 0.04


@cache
def bent_model(classes):
    X, effects = rows_with_codes(6000)
    model = classifier(n_hidden=300, precision="float64").fit(X, classes_of(X, effects, classes))
    assert model._solution.calibration.curvature > 0
    return model, rows_with_codes(200, seed=1)[0]


def test_two_classes_bend_as_their_two_scores_would():
    model, X = bent_model(2)
    slopes, offsets, curvature, _ = model._solution.calibration
    readout = model.readout_
    second = (1 + model.layer_.transform(X) @ readout.coef_[0] + readout.intercept_) / 2
    wanted = slopes * (curved(second, curvature) - curved(1 - second, curvature)) + offsets
    np.testing.assert_allclose(model.decision_function(X), wanted, atol=1e-9)


@pytest.mark.parametrize("classes", [2, 4])
def test_copies_and_exports_keep_the_curvature(classes, tmp_path):
    model, X = bent_model(classes)
    randnet.save(model, tmp_path / "m")
    randnet.to_c(model, tmp_path / "m.h", name="m")
    source = """#include "m.h"
int proba(const m_real *x, m_real *p) { return m_predict_proba(x, p); }
"""
    library = ctypes.CDLL(compile_c(tmp_path, source, "-shared", "-fPIC"))
    from_c = np.zeros((len(X), classes))
    assert not any(library.proba(x.ctypes, p.ctypes) for x, p in zip(X, from_c, strict=True))
    for found in (
        randnet.load(tmp_path / "m").predict_proba(X),
        pickle.loads(pickle.dumps(model)).predict_proba(X),
        run_onnx(randnet.to_onnx(model), X)["predict_proba"],
        from_c,
    ):
        np.testing.assert_allclose(found, model.predict_proba(X), atol=1e-9)
    np.testing.assert_array_equal(model.predict(X), from_c.argmax(axis=1))
