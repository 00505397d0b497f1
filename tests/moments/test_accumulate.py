import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from problems import dataset, gram_of, make_layer, relative_error
from randnet import reference
from randnet._layers.layer import identity_map


def accumulate(core, source, precision, X, T, weights=None, threads=2):
    features = core.Features(identity_map(source) if isinstance(source, int) else source, precision)
    return core.accumulate(core.Context(threads), features, dataset(core, X, T, weights))


@pytest.mark.parametrize(
    ("precision", "tolerance"),
    [("float64", 1e-13), ("float32", 2e-6), ("int16", 1e-3), ("int8", 1.6e-2)],
)
@pytest.mark.parametrize(("rows", "units"), [(5003, 150), (513, 17), (20, 150)])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("activation", ["tanh", "relu"])
def test_matches_the_reference(core, rng, precision, tolerance, rows, units, weighted, activation):
    layer = make_layer(core, rng, 6, units, activation, direct_link=True)
    X = np.sort(rng.normal(size=(rows, 6)), axis=0)  # so that the blocks' means differ
    T = np.sin(X[:, :3]) + rng.normal(size=(rows, 3))
    weights = rng.uniform(0.1, 3, rows) if weighted else np.full(rows, 2.5)
    H = core.Features(layer, "float64").transform(core.Context(1), core.Rows(X))
    expected = reference.moments(H, T, weights)

    moments = accumulate(core, layer, precision, X, T, weights)
    assert moments.held_rows == (rows if rows < units else None)
    G, C = gram_of(core, moments)
    arrays = moments.to_arrays()
    assert relative_error(G, expected.gram) < tolerance
    assert relative_error(C, expected.cross) < tolerance
    assert relative_error(arrays["feature_mean"], expected.feature_mean) < tolerance
    assert_allclose(arrays["target_squares"].sum(), expected.energy, rtol=1e-13)


@pytest.mark.parametrize(
    ("precision", "tolerance"),
    [("float64", 1e-8), ("float32", 1e-6), ("int16", 1e-3), ("int8", 1.6e-2)],
)
def test_centring_survives_large_means(core, rng, precision, tolerance):
    H = rng.integers(-1000, 1000, (3000, 5)) / 512  # exact after the shift, too
    T = H[:, :2].copy()
    G, C = gram_of(core, accumulate(core, 5, precision, H + 1e8, T - 1e8))
    expected = reference.moments(H, T)
    assert relative_error(G, expected.gram) < tolerance
    assert relative_error(C, expected.cross) < tolerance


def test_int16_is_the_exact_gram_matrix_of_rounded_features(core, rng):
    layer = make_layer(core, rng, 64, 50)
    X, T = rng.normal(size=(1500, 64)), rng.normal(size=(1500, 1))
    X[:600] = 1000 * X[0]  # whole blocks at the extreme levels
    H = core.Features(layer, "int16").transform_single(core.Context(1), core.Rows(X))
    levels = np.rint(H * np.float32(2047)).astype(np.int64)
    sums = levels.sum(axis=0)
    exact = (1500 * levels.T @ levels - np.outer(sums, sums)) / 1500 / 2047**2
    G, _ = gram_of(core, accumulate(core, layer, "int16", X, T))
    assert relative_error(G, exact) < 1e-14


@pytest.mark.parametrize(
    ("activation", "centre", "per_unit"), [("tanh", 0, 127), ("sigmoid", 0.5, 254)]
)
def test_int8_is_the_exact_gram_matrix_of_rounded_features(core, rng, activation, centre, per_unit):
    layer = make_layer(core, rng, 9, 205, activation)
    X, T = rng.normal(size=(4700, 9)), rng.normal(size=(4700, 1))
    X[:2100] = 1000 * X[0]  # a whole group of blocks at the extreme levels
    H = core.Features(layer, "int8").transform_single(core.Context(1), core.Rows(X))
    levels = np.rint((H - np.float32(centre)) * np.float32(per_unit)).astype(np.int64)
    assert (levels.min(), levels.max()) == (-127, 127)
    sums = levels.sum(axis=0)
    exact = (4700 * levels.T @ levels - np.outer(sums, sums)) / 4700 / per_unit**2
    G, _ = gram_of(core, accumulate(core, layer, "int8", X, T))
    assert relative_error(G, exact) < 1e-14


@pytest.mark.parametrize("inputs", [9, 100], ids=["float projection", "8-bit projection"])
def test_int8_reports_its_true_rounding(core, rng, inputs):
    layer = make_layer(core, rng, inputs, 300)
    X = rng.standard_t(5, size=(250, inputs))
    moments = accumulate(core, layer, "int8", X, X[:, :1])
    held = moments.to_arrays()
    H = core.Features(layer, "float64").transform(core.Context(1), core.Rows(X))
    errors = held["features"] + held["feature_mean"] - H
    assert moments.rounding == pytest.approx(np.sum(errors**2) / 300, rel=0.3)
    assert (np.abs(errors).max() < 0.51 / 127) == (inputs == 9)


@pytest.mark.parametrize("inputs", [9, 100])
def test_int8_rounds_a_row_alike_when_held_summed_or_weighted(core, rng, inputs):
    layer = make_layer(core, rng, inputs, 300)
    X, T = rng.normal(size=(580, inputs)), rng.normal(size=(580, 2))
    summed, _ = gram_of(core, accumulate(core, layer, "int8", X, T))
    halves = (accumulate(core, layer, "int8", X[k::2], T[k::2]) for k in (0, 1))
    assert relative_error(gram_of(core, core.add(core.Context(1), *halves))[0], summed) < 1e-13
    nearly_equal = 1 + 1e-12 * np.arange(580)
    weighted, _ = gram_of(core, accumulate(core, layer, "int8", X, T, nearly_equal))
    assert relative_error(weighted, summed) < 2e-6


@pytest.mark.parametrize("inputs", [5, 64])
@pytest.mark.parametrize("activation", ["tanh", "relu"])
@pytest.mark.parametrize("precision", ["int16", "int8"])
def test_integers_give_the_same_bits_for_any_thread_count(core, rng, inputs, activation, precision):
    layer = make_layer(core, rng, inputs, 210, activation)
    X, T = rng.normal(size=(6000, inputs)), rng.normal(size=(6000, 2))
    first, *others = (
        accumulate(core, layer, precision, X, T, threads=count).to_arrays()
        for count in (1, 2, 3, 5)
    )
    for other in others:
        assert_array_equal(other["gram"], first["gram"])
        assert_array_equal(other["cross"], first["cross"])


def test_an_error_in_a_worker_thread_reaches_python(core, rng):
    X = rng.normal(size=(4000, 3))
    X[3500, 1] = np.nan
    with pytest.raises(ValueError, match="NaN at row 3500, column 1"):
        accumulate(core, 3, "float64", X, X[:, :1])


def test_running_out_of_memory_is_a_memory_error(core):
    X = np.broadcast_to(1.0, (2**24, 2**24))
    with pytest.raises(MemoryError):
        accumulate(core, 2**24, "float64", X, X[:, :1])
