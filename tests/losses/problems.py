"""A small problem for each loss, with its targets as the twins take them."""

from typing import NamedTuple

import numpy as np

from randnet import ELMClassifier, ELMRegressor, ReadoutClassifier, ReadoutRegressor

SETTINGS = {
    "binary": {"loss": "log_loss"},
    "classes": {"loss": "log_loss"},
    "labels": {"loss": "log_loss"},
    "poisson": {"loss": "poisson"},
    "counts": {"loss": "poisson"},
    "gamma": {"loss": "gamma"},
    "huber": {"loss": "huber"},
    "absolute": {"loss": "absolute_error"},
    "quantile": {"loss": "quantile", "quantile": 0.8},
    "quantiles": {"loss": "quantile", "quantile": [0.9, 0.1, 0.5]},
}
TWINS = {"binary": "logistic", "labels": "logistic", "classes": "softmax", "absolute": "quantile"}


class Problem(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    T: np.ndarray
    twin: str


def problem(name, rows=300, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 6)) @ np.triu(np.ones((6, 6))) / 2 + 1
    Z = (X[:, :2] - 1) @ np.array([[1, -1, 0.5, 0], [0.5, 0.5, -1, 1]])
    if name in ("binary", "classes"):
        y = (2 * Z + rng.gumbel(size=Z.shape))[:, : 2 if name == "binary" else 4].argmax(axis=1)
        T = np.eye(4)[y] if name == "classes" else y[:, None]
        return Problem(X, y, T.astype(float), TWINS[name])
    y = {
        "labels": (2 * Z + rng.logistic(size=Z.shape) > 1).astype(int),
        "poisson": rng.poisson(np.exp(Z[:, 0])),
        "counts": rng.poisson(np.exp(Z)),
        "gamma": rng.gamma(3, np.exp(Z[:, 0]) / 3),
        "huber": Z[:, :2] + 0.5 * rng.standard_t(3, size=(rows, 2)),
    }.get(name, Z[:, 0] + rng.normal(size=rows) * (0.5 + 0.1 * X[:, 0]))
    T = np.tile(y.reshape(rows, -1), 3 if name == "quantiles" else 1)
    return Problem(X, y, T.astype(float), TWINS.get(name, SETTINGS[name]["loss"]))


def readout(name, **settings):
    kind = ReadoutClassifier if SETTINGS[name]["loss"] == "log_loss" else ReadoutRegressor
    return kind(**SETTINGS[name] | settings)


def elm(name, **settings):
    kind = ELMClassifier if SETTINGS[name]["loss"] == "log_loss" else ELMRegressor
    return kind(**{"n_hidden": 30, "random_state": 0, **SETTINGS[name], **settings})


def outputs(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


def shape_of(model):
    """The quantiles, or Huber's thresholds."""
    if model.loss == "huber":
        return model._solution.response.thresholds
    return np.atleast_1d(getattr(model, "quantile", None) or 0.5)


def coefficients(model):
    return np.atleast_2d(model.coef_).T, np.atleast_1d(model.intercept_)
