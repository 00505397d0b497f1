"""Both maps against their NumPy twins, on every set of kernels."""

import numpy as np
import pytest
from sklearn.metrics.pairwise import cosine_similarity

from convolutions.problems import bars, fitted, ragged, waves
from randnet import ImageLayer, SeriesLayer
from randnet._runtime import core
from randnet.reference._convolutions import image_features, series_features


@pytest.mark.parametrize(("channels", "length"), [(1, 9), (1, 200), (12, 33)])
def test_series(every_core, channels, length):
    X = waves(20, channels, length)[0].cumsum(axis=2).astype(np.float32)
    layer = SeriesLayer(1100, random_state=0).fit(X)
    X[0] += 1000  # far from the training level
    X[1, :, 5] = 20
    wanted = [series_features(case.astype(float), layer._map.parts) for case in X[:3]]
    np.testing.assert_allclose(layer.transform(X[:3].astype(float)), wanted, atol=1e-12)
    np.testing.assert_allclose(layer.transform(X[:3]), wanted, atol=2e-5)


@pytest.mark.filterwarnings("ignore:X has a series of length")
def test_series_of_any_length_among_others():
    layer, X = fitted("ragged").layer_, [*ragged(3)[0], *(waves(1, 3, n)[0][0] for n in (9, 400))]
    wanted = [series_features(case, layer._map.parts) for case in X]
    np.testing.assert_allclose(layer.transform(X), wanted, atol=1e-12)
    np.testing.assert_array_equal(layer.transform(X[:1])[0], layer.transform(X)[0])


def test_the_longest_series_overflows_no_count():
    layer = SeriesLayer(128, random_state=0).fit(waves(9, 1, 30)[0])
    parts = layer._map.parts | {"thresholds": np.full((1, 32), -1e9), "overhangs": np.ones(1)}
    parts |= {"centre": np.zeros(128), "gain": np.ones(128), "spans": np.ones(1)}
    length = core.LONGEST_SERIES
    row = core.Rows(np.append(length, np.zeros(length))[None])
    found = core.Features(core.FeatureMap("series", parts), "float64").transform(
        core.Context(1), row
    )
    wanted = np.repeat([1, 0.5 / (length + 1), 1, 1 / length], 32)
    np.testing.assert_allclose(np.arctanh(found[0]), wanted, rtol=1e-9)


@pytest.mark.parametrize(
    ("shape", "units"), [((5, 5), 1), ((28, 28), 1100), ((9, 30, 3), 100), ((101, 70, 2), 600)]
)
def test_images(every_core, shape, units):
    X = bars(12, shape)[0]
    layer = ImageLayer(units, random_state=0).fit(X)
    X[0] = 7
    assert layer._map.parts["shrink"] == (2 if shape[0] > 100 else 1)
    wanted = [image_features(np.atleast_3d(case), layer._map.parts) for case in X[:2]]
    np.testing.assert_allclose(layer.transform(X[:2]), wanted, atol=1e-9)
    np.testing.assert_allclose(layer.transform(X[:2].astype(np.float32)), wanted, atol=2e-3)


def test_filters_are_whitened_patches(rng):
    """Undoing the whitening, of both the filter and the input, gives back a training patch."""
    X = rng.normal(size=(3, 24, 24)).cumsum(axis=1)
    filters = ImageLayer(2048, random_state=0).fit(X).filters_[1:].reshape(-1, 36)
    patches = np.lib.stride_tricks.sliding_window_view(X / X.std(), (6, 6), (1, 2)).reshape(-1, 36)
    patches = patches - patches.mean(axis=1, keepdims=True)
    patches /= np.sqrt(patches.var(axis=1, keepdims=True) + 0.004)
    covariance = patches.T @ patches / len(patches)
    undone = filters @ (covariance + np.trace(covariance) / 36 * np.eye(36))
    assert cosine_similarity(undone, patches).max(axis=1).min() > 0.995
    assert cosine_similarity(filters, patches).max(axis=1).max() < 0.95


@pytest.mark.parametrize("kind", ["series", "image"])
def test_damaged_parts_are_refused_or_harmless(kind, rng):
    intact = fitted(kind).layer_._map
    row = np.append(60, rng.normal(size=180)) if kind == "series" else rng.random(intact.inputs)
    outcomes = set()
    for name, part in intact.parts.items():
        for value in (-1, 0, 1, 3, 1000, 2**40):
            damaged = part.copy() if isinstance(part, np.ndarray) else value
            if isinstance(part, np.ndarray):
                damaged.flat[rng.integers(part.size)] = value
            try:
                found = core.FeatureMap(kind, intact.parts | {name: damaged})
                H = core.Features(found, "float64").transform(core.Context(1), core.Rows(row[None]))
            except ValueError:
                outcomes.add("refused")
            else:
                outcomes.add(np.abs(H).max() <= 1)
    assert outcomes == {"refused", True}
