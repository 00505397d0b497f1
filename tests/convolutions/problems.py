"""Made-up series whose class is a frequency, and pictures whose class is the slant of a bar."""

from functools import cache

import numpy as np

from randnet import ELMClassifier


def waves(cases=90, channels=3, length=60, seed=0):
    """The class shows in the last channel alone."""
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(cases, channels, length)), np.arange(cases) % 3
    phases = rng.uniform(0, 7, (cases, 1))
    X[:, -1] = X[:, -1] / 2 + np.sin(np.arange(length) * (1 + y[:, None]) / 4 + phases)
    return X, y


def ragged(cases=90, seed=0):
    X, y = waves(cases, length=80, seed=seed)
    return [case[:, : 45 + 7 * number % 36] for number, case in enumerate(X)], y


def bars(cases=90, shape=(14, 17, 3), seed=0):
    rng = np.random.default_rng(seed)
    y, (down, across) = np.arange(cases) % 3, np.indices(shape[:2])
    lines = np.array([down, across, (down + across) // 2])[y]
    is_bar = lines == rng.integers(2, min(shape[:2]) - 2, (cases, 1, 1))
    X = rng.integers(100, size=(cases, *shape)) + 150 * is_bar.reshape(
        cases, *(*shape[:2], 1)[: len(shape)]
    )
    return X.astype(np.uint8), y


KINDS = {"series": waves, "ragged": ragged, "image": bars}


def classifier(kind, **parameters):
    layer = "image" if kind == "image" else "series"
    return ELMClassifier(**{"n_hidden": 700, "layer": layer, "random_state": 0, **parameters})


@cache
def fitted(kind):
    return classifier(kind).fit(*KINDS[kind]())


def new_cases(kind):
    return KINDS[kind](30, seed=1)[0]


def assert_same(a, b, kind, tolerance=1e-6):
    X = new_cases(kind)
    np.testing.assert_allclose(a.predict_proba(X), b.predict_proba(X), atol=tolerance)
