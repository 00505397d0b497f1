"""Models that both exporters must reproduce."""

from contextlib import nullcontext
from functools import cache

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

from randnet import ELMClassifier, ELMRegressor, RandomLayer, ReadoutClassifier, ReadoutRegressor
from storage.helpers import outputs, problem

AWKWARD_TEXTS = [
    '"); exit(1); //',
    "*/ #error injected /*",
    "??/",
    "back\\slash\\",
    "line\nbreak\r\t",
    "\N{SNOWMAN}1 größe \U0001f600",
    "$name %s {0}",
    "",
]


def _elm(estimator, width=16, **parameters):
    return estimator(width, random_state=0, **parameters)


def unix_times():
    """Seconds matter here, and float32 holds such a time only to the nearest 128."""
    X, y = problem("value")
    return X * [30, 1, 1e12, 1e-9] + [1.7e9, 0, 0, 0], y + 1e6


def sine():
    """Smooth units need huge weights to chase its noise."""
    x = np.linspace(-1, 1, 300)[:, None]
    return x, np.sin(3 * np.pi * x[:, 0]) + np.random.default_rng(0).normal(0, 0.01, 300)


def classes_in_a_line(rows=1500, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(5, size=rows)
    return rng.normal(size=(rows, 8)) + 4 * y[:, None] * np.eye(8)[0], y


def _many_labels():
    X, y = problem("many")
    return X, y > 0


CASES = {
    "classes": (_elm(ELMClassifier), problem("classes")),
    "binary": (_elm(ELMClassifier, activation="sigmoid"), problem("binary")),
    "labels": (_elm(ELMClassifier, activation="relu", direct_link=True), problem("labels")),
    "factored_labels": (_elm(ELMClassifier, 30, penalty="rank", rank=2), _many_labels()),
    "plain_classes": (ReadoutClassifier(probability=False), problem("classes")),
    "plain_binary": (ReadoutClassifier(probability=False), problem("binary")),
    "plain_labels": (ReadoutClassifier(probability=False), problem("labels")),
    "readout_classes": (ReadoutClassifier(), problem("classes")),
    "value": (_elm(ELMRegressor, activation="sin", weights="hadamard"), problem("value")),
    "values": (ReadoutRegressor(), problem("values")),
    "column": (ReadoutRegressor(), (problem()[0], problem("values")[1][:, :1])),
    "factored": (_elm(ELMRegressor, 30, penalty="rank", rank=2), problem("many")),
    "rank_zero": (ReadoutRegressor(alpha=1e9), problem("values")),
    "layer": (_elm(RandomLayer, direct_link=True), problem("value")),
    "unix_times": (_elm(ELMRegressor), unix_times()),
    "unix_readout": (ReadoutRegressor(penalty=None), (unix_times()[0][:, :2], unix_times()[1])),
    "large_weights": (_elm(ELMRegressor, 100, penalty=None, weight_scale=0.5), sine()),
    "large_sigmoid": (
        _elm(ELMRegressor, 100, penalty=None, weight_scale=0.5, activation="sigmoid"),
        sine(),
    ),
    "large_sin": (
        _elm(ELMRegressor, 100, penalty=None, weight_scale=0.5, activation="sin"),
        sine(),
    ),
    "softmax": (_elm(ELMClassifier, loss="log_loss"), problem("classes")),
    "logistic": (ReadoutClassifier(loss="log_loss"), problem("binary")),
    "logistic_labels": (ReadoutClassifier(loss="log_loss", probability=False), problem("labels")),
    "discriminant": (ReadoutClassifier(), classes_in_a_line()),
    "poisson": (_elm(ELMRegressor, loss="poisson"), problem("labels")),
    "gamma": (ReadoutRegressor(loss="gamma"), (problem()[0], np.exp(problem("value")[1]))),
    "quantile": (ReadoutRegressor(loss="quantile", quantile=0.8), problem("values")),
    "quantiles": (
        _elm(ELMRegressor, loss="quantile", quantile=[0.52, 0.9, 0.5, 0.48, 0.1]),
        problem("value"),
    ),
    **{
        name: (_elm(ELMRegressor, activation=name, alpha=0.1), problem("values"))
        for name in ("hardlim", "radbas", "tribas", "softplus", "gelu")
    },
    "chain": (
        ELMClassifier(layer=make_pipeline(_elm(RandomLayer), _elm(RandomLayer, direct_link=True))),
        problem("classes"),
    ),
    "single": (_elm(ELMClassifier, precision="float32"), problem("classes")),
    "bytes": (_elm(ELMClassifier, precision="int8"), problem("classes", columns=48)),
    "integer": (_elm(ELMClassifier, precision="int16"), problem("classes", columns=48)),
}
NEED_FLOAT64 = ["unix_times", "unix_readout", "large_weights", "large_sigmoid", "large_sin"]
EXPORTS = [(name, "float64") for name in CASES] + [
    (name, "float32") for name in CASES if name not in NEED_FLOAT64
]


@cache
def fitted(name):
    model, (X, y) = CASES[name]
    with pytest.warns(match="readout is zero") if name == "rank_zero" else nullcontext():
        return model.fit(X, y), X


def assert_matches(found, name, precision):
    """`found` has the results of each of the model's methods, on its training rows."""
    model, X = fitted(name)
    expected = outputs(model, X)
    assert found.keys() == expected.keys()
    tolerance = {"float64": 1e-12, "float32": 1e-4, "int16": 1e-3, "int8": 1e-3}[
        max(
            precision,
            getattr(model, "precision_", "float64"),
            key="float64 float32 int16 int8".index,
        )
    ]
    if name in NEED_FLOAT64:
        # predict itself is this uncertain: each term of its sum is rounded.
        readout = getattr(model, "readout_", model)
        features = model.layer_.transform(X) if hasattr(model, "layer_") else X
        terms = np.abs(features) @ np.abs(readout.coef_) + abs(readout.intercept_)
        tolerance = 8 * np.finfo(float).eps * terms.max()
    for method, values in expected.items():
        assert found[method].shape == values.shape
        if values.dtype.kind == "f":
            np.testing.assert_allclose(found[method], values, rtol=0, atol=tolerance)
        else:
            np.testing.assert_array_equal(found[method], values)
