"""Integer sums of weighted rows and of unbounded features, against the same rounding in NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from problems import dataset, gram_of, make_layer, relative_error
from randnet import reference
from randnet._layers.layer import identity_map

LARGEST = {"int8": 127, "int16": 2047}
WEIGHTS = {
    "equal": lambda rng, n: np.full(n, 2.5),
    "few": lambda rng, n: rng.choice([0.3, 1, 7], n),
    "many": lambda rng, n: rng.exponential(size=n),
    "of every size": lambda rng, n: 2.0 ** rng.uniform(-200, 0, n),
}
MAPS = {"tanh": ("tanh", False), "relu": ("relu", False), "linked": ("tanh", True), "given": None}


def features_of(core, rng, kind, precision, steps):
    layer = make_layer(core, rng, 9, 203, *MAPS[kind]) if MAPS[kind] else identity_map(9)
    return core.Features(layer, precision, steps)


def rounded(core, features, X, weights):
    H = features.for_moments().transform(core.Context(1), core.Rows(X)).astype(np.float32)
    is_bounded = np.arange(features.width) < 203
    is_bounded &= features.map.parts.get("activation") == "tanh"
    reach = np.where(is_bounded, np.float32(1), np.float32(4))
    excess = np.where(is_bounded, 1, np.abs(H) / reach).max(axis=1).astype(float)
    inside = weights / 2 ** np.ceil(np.log2(weights)) if features.steps != "by_row" else 1
    shrinks = np.sqrt(inside / 2 ** np.ceil(np.log2(inside * excess**2)))[:, None]
    per_unit = LARGEST[features.precision] / reach
    levels = np.rint(H * (per_unit * shrinks.astype(np.float32)))
    assert 0.7 < np.abs(levels).max() / LARGEST[features.precision] <= 1
    return levels / (per_unit * shrinks)


def summed(core, features, X, T, weights, threads=2):
    return core.accumulate(core.Context(threads), features, dataset(core, X, T, weights))


@pytest.fixture
def rows(rng):
    X = rng.standard_t(3, size=(9001, 9))
    X[:600] = 1000 * X[0]  # whole blocks at the extreme levels
    return X, rng.normal(size=(9001, 2))


@pytest.mark.parametrize("kind", MAPS)
@pytest.mark.parametrize("precision", LARGEST)
@pytest.mark.parametrize(
    ("steps", "weights"),
    [("by_row", "equal"), ("by_row", "few"), *(("by_row_and_weight", name) for name in WEIGHTS)],
)
def test_the_sums_are_exactly_those_of_the_rounded_rows(
    core, rng, rows, kind, precision, steps, weights
):
    features, (X, T) = features_of(core, rng, kind, precision, steps), rows
    weights = WEIGHTS[weights](rng, len(X))
    expected = reference.moments(rounded(core, features, X, weights), T, weights)
    moments = summed(core, features, X, T, weights)
    G, C = gram_of(core, moments)
    assert relative_error(G, expected.gram) < 1e-13
    assert relative_error(C, expected.cross) < 1e-4  # it is summed in float32
    on_more_threads = summed(core, features, X, T, weights, threads=11).to_arrays()
    assert_array_equal(on_more_threads["gram"], moments.to_arrays()["gram"])


@pytest.mark.parametrize("kind", MAPS)
@pytest.mark.parametrize("steps", ["by_row", "by_row_and_weight"])
def test_held_rows_and_floats_round_as_integers_do(core, rng, kind, steps):
    features = features_of(core, rng, kind, "int8", steps)
    X, T = rng.standard_t(5, size=(2, 3000, 9))
    weights = rng.exponential(size=3000)  # too many for integers, unless they go into the levels
    expected = reference.moments(rounded(core, features, X, weights), T, weights)
    total = summed(core, features, X[8:], T[8:], weights[8:])
    held = summed(core, features, X[:8], T[:8], weights[:8])
    assert held.held_rows == 8
    G, _ = gram_of(core, core.add(core.Context(1), total, held))
    assert relative_error(G, expected.gram) < 2e-6


@pytest.mark.parametrize("kind", ["tanh", "linked", "given"])
def test_the_recorded_rounding_is_the_true_one(core, rng, kind):
    features = features_of(core, rng, kind, "int8", "by_row_and_weight")
    X, weights = rng.standard_t(5, size=(3000, 9)), rng.exponential(size=3000)
    H = core.Features(features.map, "float64").transform(core.Context(1), core.Rows(X))
    errors = weights @ np.mean((rounded(core, features, X, weights) - H) ** 2, axis=1)
    assert summed(core, features, X, X, weights).rounding == pytest.approx(errors, rel=0.1)


@pytest.mark.parametrize("precision", ["float64", "float32", "int16"])
@pytest.mark.parametrize(("classes", "columns"), [(40, 30), (300, 300)])
def test_many_classes_are_summed_without_a_product(core, rng, precision, classes, columns):
    X, y = 1 + rng.normal(size=(2000, columns)), rng.integers(classes, size=2000)
    weights = rng.exponential(size=2000)
    data = core.Dataset(core.Rows(X), core.Rows.labels(y, classes), core.Rows(weights[:, None]))
    features = core.Features(identity_map(columns), precision, "by_row_and_weight")
    _, C = gram_of(core, core.accumulate(core.Context(2), features, data))
    expected = reference.moments(X, np.eye(classes)[y], weights).cross
    assert (
        relative_error(C, expected) < {"float64": 1e-13, "float32": 1e-5, "int16": 2e-3}[precision]
    )
