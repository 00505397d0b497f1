from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, sparse

from problems import dense_map, make_layer
from randnet import RandomLayer, reference

ACTIVATIONS = ["tanh", "sigmoid", "relu", "sin", "hardlim", "radbas", "tribas", "softplus", "gelu"]
TOLERANCES = {"float64": 1e-13, "float32": 1e-5, "int16": 2e-3, "int8": 2e-3}


def expected_features(layer, X):
    return reference.hidden_layer(X, **layer.parts)


def transform(core, layer, precision, X):
    return core.Features(layer, precision).transform(core.Context(2), core.Rows(X))


@pytest.mark.parametrize("precision", TOLERANCES)
@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize(("rows", "inputs", "units"), [(1, 1, 1), (1100, 7, 45), (131, 101, 37)])
def test_matches_the_reference(core, rng, precision, activation, rows, inputs, units):
    layer = make_layer(core, rng, inputs, units, activation, direct_link=inputs == 101)
    X = rng.normal(size=(rows, inputs))
    H = transform(core, layer, precision, X)
    assert_allclose(H, expected_features(layer, X), rtol=0, atol=TOLERANCES[precision])


@pytest.mark.parametrize("precision", TOLERANCES)
@pytest.mark.parametrize("layout", ["csr", "csc"])
@pytest.mark.parametrize("density", [0.02, 0.5])
def test_sparse_rows_match_the_reference(core, rng, precision, layout, density):
    X = rng.normal(size=(700, 60)) * (rng.random((700, 60)) < density)
    layer = make_layer(core, rng, 60, 20)
    H = transform(core, layer, precision, sparse.csr_array(X).asformat(layout))
    assert_allclose(H, expected_features(layer, X), rtol=0, atol=TOLERANCES[precision])


@pytest.mark.parametrize("precision", ["float64", "float32"])
@pytest.mark.parametrize(("inputs", "units"), [(3, 70), (100, 300)])
def test_hadamard_is_three_signed_transforms(core, rng, precision, inputs, units):
    drawn = RandomLayer(units, weights="hadamard", weight_scale=0.1, random_state=0)
    signs = drawn.fit(np.eye(inputs))._map.parts["signs"]
    size = signs.shape[1]
    rounds = [row[:, None] * linalg.hadamard(size) for row in signs]
    blocks = [np.linalg.multi_dot(rounds[k : k + 3]) for k in range(0, len(rounds), 3)]
    weights = np.hstack(blocks)[:inputs, :units]
    offset, bias = np.zeros(inputs), rng.normal(size=units)
    parts = {"offset": offset, "scale": offset + 1, "signs": signs, "bias": bias}
    layer = core.FeatureMap("hadamard", parts | {"activation": "tanh", "direct_link": False})
    assert_allclose(core.hadamard_weights(signs, inputs, units), weights, atol=1e-14)
    X = rng.normal(size=(21, inputs))
    H = transform(core, layer, precision, X)
    assert_allclose(H, np.tanh(X @ weights + bias), rtol=0, atol=TOLERANCES[precision])


def test_integer_projection_cannot_overflow_on_rows_parallel_to_units(core, rng):
    weights = rng.choice([-1.0, 1.0], (4096, 16)) / 4096
    zeros = np.zeros(4096)
    layer = dense_map(core, zeros, zeros + 1, weights, np.zeros(16), "relu", False)
    X = weights.T * 4096
    assert_allclose(transform(core, layer, "int16", X), np.maximum(X @ weights, 0), atol=2e-3)


def test_integer_projection_of_a_row_ignores_the_other_rows(core, rng):
    layer = make_layer(core, rng, 64, 48)
    X = rng.normal(size=(40, 64)) * rng.uniform(0.1, 10, (40, 1))
    assert_array_equal(
        transform(core, layer, "int16", X[7:8]), transform(core, layer, "int16", X)[7:8]
    )


@pytest.mark.parametrize("precision", TOLERANCES)
def test_overflow_is_an_error_and_not_a_saturated_unit(core, rng, precision):
    with pytest.raises(ValueError, match="too large"):
        transform(core, make_layer(core, rng, 64, 200), precision, np.full((2, 64), 1.7e308))


@pytest.mark.parametrize("precision", ["float32", "int16"])
@pytest.mark.parametrize("direct_link", [False, True])
def test_rows_of_any_density_beside_a_column_of_unix_times(core, rng, precision, direct_link):
    X = rng.normal(size=(300, 90)) * (rng.random((300, 90)) < rng.random((300, 1)) ** 2)
    X[:, 5] = 1.7e9 + rng.normal(size=300)
    weights = rng.normal(size=(90, 150)) / 10
    parts = X.mean(axis=0), 1 / X.std(axis=0), weights, weights[0]
    layer = dense_map(core, *parts, "tanh", direct_link)
    H = transform(core, layer, precision, X)
    assert_allclose(H, expected_features(layer, X), rtol=0, atol=TOLERANCES[precision])
    few = np.count_nonzero(X, axis=1) <= 30
    assert 50 < few.sum() < 250
    assert_array_equal(transform(core, layer, precision, X[few]), H[few])
    assert_allclose(H[few], expected_features(layer, X[few]), rtol=0, atol=TOLERANCES["float32"])


@pytest.mark.parametrize("size", [1e-25, 1e25])
def test_integer_projection_of_rows_whose_squares_leave_float32(core, rng, size):
    weights, zeros = rng.normal(size=(64, 16)) / 8 / size, np.zeros(64)
    layer = dense_map(core, zeros, zeros + 1, weights, np.zeros(16), "tanh", False)
    X = size * np.sign(weights.T)
    assert_allclose(transform(core, layer, "int16", X / 8), np.tanh(X @ weights / 8), atol=2e-3)


def test_threads_that_pack_one_layer_at_once_agree(core, rng):
    layer = make_layer(core, rng, 200, 900)
    X = rng.normal(size=(8, 200)) * (rng.random((8, 200)) < np.arange(8)[:, None] / 8)
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(lambda _: transform(core, layer, "int16", X), range(8))
    assert_allclose(first, expected_features(layer, X), atol=2e-3)
    for other in others:
        assert_array_equal(other, first)
