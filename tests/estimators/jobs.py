"""Seeded jobs that draw from every layer, target and setting, in combinations that are allowed."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, ShuffleSplit

from randnet import (
    ELMClassifier,
    ELMRegressor,
    RandomLayer,
    ReadoutClassifier,
    ReadoutRegressor,
    SeriesLayer,
    TableLayer,
)

KINDS = ("none", "plain", "table", "series", "image", "union")
CLASS_TASKS = ("binary", "classes", "labels")
TASKS = (*CLASS_TASKS, "value", "values", "missing", "many")
NEW_ROWS = 20

PLAIN_LAYER = {
    "activation": ["tanh", "sigmoid", "relu", "sin", "radbas", "tribas", "softplus", "gelu"],
    "weights": ["gaussian", "uniform", "sparse", "orthogonal", "hadamard", "pairs"],
    "weight_scale": ["auto", 0.7],
    "bias": [True, False],
    "input_scaling": ["auto", "standard", "global", "mixed", "minmax", None],
    "direct_link": [False, True],
}
ALPHAS = ["auto", "auto", 0.5, [0.1, 1, 10]]
# Each is a family of settings that go together. Missing targets allow the first two.
READOUTS = [
    {"penalty": ["nuclear"], "alpha": ALPHAS, "solver": ["auto", "newton"]},
    {"penalty": ["ridge"], "alpha": ALPHAS, "alpha_per_target": [False, True]},
    {"penalty": ["nuclear", "ridge", "rank"], "alpha": ALPHAS, "scoring": [True]},
    {"penalty": ["ridge"], "alpha": ALPHAS, "alpha_per_target": [True], "scoring": [True]},
    {"penalty": ["ridge", "rank"], "alpha": ALPHAS, "solver": ["cholesky", "svd"]},
    {"penalty": ["rank"], "alpha": ALPHAS, "rank": ["auto", 1, 2]},
    {"penalty": ["nuclear", "ridge"], "alpha": ["lcurve"]},
    {"solver": ["admm"], "alpha": [2.0], "max_iter": [5000]},
    {"radius": [0.3, 1.0]},
    {"penalty": [None]},
]


@dataclass
class Job:
    model: Any
    X: Any
    y: np.ndarray
    weights: np.ndarray | None
    groups: np.ndarray | None
    new: Any  # rows to predict
    chunks: list[slice]
    for_stream: bool

    def rows(self, rows):
        weights = None if self.weights is None else self.weights[rows]
        return {"X": self.X[rows], "y": self.y[rows], "sample_weight": weights}

    def fit(self):
        return self.model.fit(self.X, self.y, self.weights, self.groups)


def _pick(rng, values):
    return values[rng.integers(len(values))]


def _pick_each(rng, choices):
    return {name: _pick(rng, values) for name, values in choices.items()}


def _inputs(rng, kind, factors):
    """Rows of the form that the layer takes, which reveal the factors."""
    rows = len(factors)
    if kind == "table":
        table = pd.DataFrame(factors[:, :2], columns=["a", "b"]).mask(rng.random((rows, 2)) < 0.05)
        return table.assign(town=[f"town {level:.0f}" for level in 8 * factors[:, 2]])
    shape = {"series": (2, 24), "image": (8, 8, 2)}.get(kind, (_pick(rng, [4, 50]),))
    return np.tensordot(factors, rng.normal(size=(3, *shape)), 1) + rng.normal(size=(rows, *shape))


def _union(rng):
    """A list of layers, and the kind of rows that they take."""
    first, second = (RandomLayer(12, **_pick_each(rng, PLAIN_LAYER)) for _ in range(2))
    return _pick(
        rng,
        [
            ([first, second], "plain"),
            ([first, TableLayer(24)], "plain"),
            ([SeriesLayer(16), SeriesLayer(24)], "series"),
        ],
    )


def _targets(rng, task, factors):
    outputs = 130 if task == "many" else 3
    signal = np.tanh(factors) @ (np.eye(3, outputs) + 0.3 * rng.normal(size=(3, outputs)))
    signal += 0.2 * rng.normal(size=signal.shape)
    is_missing = (rng.random(signal.shape) < 0.2) & (np.arange(outputs) > 0)
    return {
        "binary": signal[:, 0] > 0,
        "classes": np.array(["ant", "bee", "cat"])[signal[:, :3].argmax(axis=1)],
        "labels": (signal > 0).astype(int),
        "value": signal[:, 0],
        "missing": np.where(is_missing, np.nan, signal),
    }.get(task, signal * (1 + np.arange(outputs) % 3))


def _readout_settings(rng, task, for_stream):
    settings = _pick_each(rng, _pick(rng, READOUTS[:2] if task == "missing" else READOUTS))
    if "scoring" in settings:
        settings["scoring"] = "accuracy" if task in CLASS_TASKS else "neg_mean_absolute_error"
    if task in (*CLASS_TASKS, "many"):  # a scorer for each of many targets is slow
        settings.pop("alpha_per_target", None)
    splitters = [] if for_stream else [KFold(3), ShuffleSplit(2, test_size=0.3, random_state=0)]
    choices = {
        "cv": [None, None, None, 3, *splitters],
        "fit_intercept": [True, True, False],
        "precision": ["auto", "auto", "float64", "float32", "int16", "int8"],
    }
    if task in CLASS_TASKS:
        choices["probability"] = [True, True, False]
    return settings | _pick_each(rng, choices)


def _weight_settings(rng, task, for_stream):
    choices = {"half_life": [None, None, 80]}
    if task in ("binary", "classes"):
        given = {True if task == "binary" else "ant": 2}
        choices["class_weight"] = [None, given] if for_stream else [None, given, "balanced"]
    return _pick_each(rng, choices)


def draw_job(kind, seed, for_stream=False):
    """With `for_stream`, it has only what `partial_fit` takes too."""
    rng = np.random.default_rng([KINDS.index(kind), seed])
    task, rows = TASKS[seed % len(TASKS)], _pick(rng, [36, 150, 300])
    factors = rng.normal(size=(rows + NEW_ROWS, 3))
    layers, form = _union(rng) if kind == "union" else (None, kind)
    X, y = _inputs(rng, form, factors), _targets(rng, task, factors[:rows])

    settings = _readout_settings(rng, task, for_stream) | _weight_settings(rng, task, for_stream)
    weights = _pick(rng, [None, 1.0 + rng.integers(3, size=rows)])
    takes_groups = not for_stream and settings["cv"] in (None, 3) and rng.random() < 0.3
    groups = np.arange(rows) // 4 if takes_groups else None

    if kind == "none":
        model = (ReadoutClassifier if task in CLASS_TASKS else ReadoutRegressor)(**settings)
    elif kind == "union":
        estimator = ELMClassifier if task in CLASS_TASKS else ELMRegressor
        model = estimator(layer=layers, random_state=seed, **settings)
    else:
        settings |= _pick_each(rng, PLAIN_LAYER) if kind == "plain" else {"layer": kind}
        estimator = ELMClassifier if task in CLASS_TASKS else ELMRegressor
        model = estimator(_pick(rng, [16, 64]), random_state=seed, **settings)
    first, second = np.sort(rng.choice(np.arange(1, rows), 2, replace=False))
    chunks = [slice(first), slice(first, second), slice(second, None)]
    return Job(model, X[:rows], y, weights, groups, X[rows:], chunks, for_stream)
