import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, log_expit, log_softmax, softmax
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_predict

from randnet import ELMClassifier, ReadoutClassifier


def fit_with_hold_out(X, y):
    """A calibrated model, and its held-out scores and targets found independently."""
    train, test = np.arange(300), np.arange(300, len(y))
    model = ReadoutClassifier(penalty="ridge", alpha=5, cv=[(train, test)]).fit(X, y)
    T = np.eye(y.max() + 1)[y]
    scores = Ridge(alpha=5).fit(X[train], T[train]).predict(X[test])
    return model, scores - T[train].mean(axis=0) + T.mean(axis=0), T[test]


def test_the_temperature_minimises_smoothed_cross_entropy(digits):
    model, scores, T = fit_with_hold_out(*digits)
    smoothed = T + (0.1 - T) / (len(T) + 2)
    best = minimize_scalar(lambda slope: -np.sum(smoothed * log_softmax(slope * scores, axis=1)))
    expected = softmax(best.x * model.decision_function(digits[0]), axis=1)
    assert_allclose(model.predict_proba(digits[0]), expected, atol=1e-6)


def test_two_classes_follow_platt(digits):
    X = digits[0]
    model, scores, T = fit_with_hold_out(X, (digits[1] > 7).astype(int))
    negatives, positives = T.sum(axis=0)
    wanted = np.where(T[:, 1], (positives + 1) / (positives + 2), 1 / (negatives + 2))

    def loss(line):
        z = line[0] * (scores[:, 1] - scores[:, 0]) + line[1]
        return -np.mean(wanted * log_expit(z) + (1 - wanted) * log_expit(-z))

    slope, offset = minimize(loss, [1, 0], tol=1e-9).x
    raw = X @ model.coef_[0] + model.intercept_
    assert_allclose(model.decision_function(X), slope * raw + offset, atol=1e-4)


@pytest.mark.parametrize("alpha", ["auto", 10.0])
def test_calibration_error_on_digits(digits, rng, alpha):
    order = rng.permutation(len(digits[1]))
    X, y = digits[0][order], digits[1][order]
    P = cross_val_predict(
        ELMClassifier(alpha=alpha, random_state=0), X, y, cv=3, method="predict_proba"
    )
    surplus = P.max(axis=1) - (P.argmax(axis=1) == y)
    assert np.abs(np.bincount((15 * P.max(axis=1)).astype(int), surplus)).sum() / len(y) <= 0.03


def test_breast_cancer_probabilities_agree_with_predictions():
    X, y = load_breast_cancer(return_X_y=True)
    model = ELMClassifier(random_state=0, activation="relu").fit(X[::2], y[::2])
    X = np.vstack([X, 1e6 * X, -1e6 * X])
    P = model.predict_proba(X)
    assert P.shape == (len(X), 2)
    assert 0 < P.min() < P.max() < 1
    assert_allclose(P.sum(axis=1), 1)
    assert_array_equal(model.predict(X), P.argmax(axis=1))
    assert_array_equal(model.predict(X), model.decision_function(X) > 0)


def test_many_class_probabilities_stay_strictly_inside(digits):
    P = ReadoutClassifier().fit(*digits).predict_proba(1e6 * digits[0])
    assert 0 < P.min() < P.max() < 1


def test_labels_get_their_true_probabilities(rng):
    X = rng.normal(size=(6000, 5))
    truth = expit(X @ rng.normal(size=(5, 8)) + np.linspace(-5, 1, 8))
    Y = rng.random(truth.shape) < truth
    Y[:, 0] = False
    model = ReadoutClassifier().fit(X, Y)
    P = model.predict_proba(X)
    assert np.abs(P - truth)[:, 1:].mean() < 0.015
    assert P[:, 0].max() < 0.01
    assert_array_equal(model.predict(X), P > 0.5)


@pytest.mark.parametrize("rows", [300, 3000])
def test_a_very_strong_penalty_does_not_spoil_the_calibration(rng, rows):
    X = rng.normal(size=(rows, 3))
    truth = expit(2 * X[:, 0] - 1)
    model = ReadoutClassifier(penalty="ridge", alpha=1e8).fit(X, rng.random(rows) < truth)
    assert np.abs(model.predict_proba(X)[:, 1] - truth).mean() < 0.07


def test_probability_false_offers_none(digits):
    assert not hasattr(ReadoutClassifier(probability=False).fit(*digits), "predict_proba")
