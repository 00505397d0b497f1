import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from randnet import ELMClassifier, RandomLayer, reference


def draw(X, y=None, n_hidden=300, **parameters):
    return RandomLayer(n_hidden, random_state=0, **parameters).fit(X, y)


def scaled(layer, X):
    return (X - layer.input_offset_) * layer.input_scale_


@pytest.mark.parametrize(
    ("weights", "law"), [("gaussian", stats.norm()), ("uniform", stats.uniform(-1, 2))]
)
def test_draws_follow_their_laws(digits, weights, law):
    R = draw(digits[0], weights=weights, weight_scale=1.0).weights_
    assert stats.kstest(R.ravel(), law.cdf).pvalue > 0.01
    assert np.linalg.cond(R) < 3.2  # as for independent entries: 2.7


def test_sparse_draw_is_achlioptas(digits):
    values, counts = np.unique(
        draw(digits[0], weights="sparse", weight_scale=1.0).weights_, return_counts=True
    )
    assert_allclose(values, [-np.sqrt(3), 0, np.sqrt(3)])
    assert_allclose(counts / counts.sum(), [1 / 6, 2 / 3, 1 / 6], atol=0.01)


@pytest.mark.parametrize(
    ("weights", "units"),
    [("orthogonal", 20), ("orthogonal", 100), ("hadamard", 64), ("hadamard", 128)],
)
def test_orthogonal_draws(digits, weights, units):
    R = draw(digits[0], n_hidden=units, weights=weights, weight_scale=1.0).weights_
    assert_allclose(np.linalg.svd(R, compute_uv=False), np.sqrt(max(R.shape)))


@pytest.mark.parametrize("weights", ["gaussian", "uniform", "sparse", "hadamard", "pairs"])
def test_widths_nest(digits, weights):
    narrow, wide = (draw(*digits, n_hidden=units, weights=weights) for units in (30, 100))
    assert_array_equal(narrow.weights_, wide.weights_[:, :30])
    assert_array_equal(narrow.bias_, wide.bias_[:30])


def test_the_same_seed_gives_the_same_layer_whatever_the_readout(digits):
    for penalty in ("nuclear", "ridge"):
        model = ELMClassifier(300, penalty=penalty, alpha=1, random_state=0).fit(*digits)
        assert_array_equal(model.layer_.weights_, draw(digits[0]).weights_)


def test_transform_follows_the_documented_formula(rng):
    X, R = rng.normal(size=(50, 3)), rng.normal(size=(3, 8))
    layer = RandomLayer(weights=R, direct_link=True, activation="sin").fit(X)
    assert_array_equal(layer.weights_, R)
    expected = reference.hidden_layer(scaled(layer, X), R, layer.bias_, "sin", direct_link=True)
    assert_allclose(layer.transform(X), expected, atol=1e-13)
    assert not draw(X, bias=False).bias_.any()


def test_patches_are_rectangles(digits):
    R = draw(digits[0], image_shape=(4, 16)).weights_
    for unit in R.T.reshape(-1, 4, 16) != 0:
        assert 0 < unit.sum() == unit.any(axis=0).sum() * unit.any(axis=1).sum() < 64


def test_pairs_point_from_one_class_to_another(rng):
    y = np.arange(200) % 2
    X = 0.01 * rng.normal(size=(200, 5))
    X[:, 2] += y
    H = draw(X, y, weights="pairs", input_scaling=None).transform(X)
    assert np.all(H[y == 0].mean(axis=0) * H[y == 1].mean(axis=0) < 0)


@pytest.mark.parametrize(
    ("name", "scaler"), [("standard", StandardScaler()), ("minmax", MinMaxScaler((-1, 1)))]
)
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array, sparse.csc_array])
def test_scalings_match_scikit_learn(rng, name, scaler, container):
    X = rng.normal(3, [1, 10, 100], size=(3000, 3)) * (rng.random((3000, 3)) < [1, 0.5, 0.1])
    assert_allclose(
        scaled(draw(container(X), input_scaling=name), X), scaler.fit_transform(X), atol=1e-11
    )


def test_auto_scaling_tells_pixels_from_tables(digits, rng):
    pixels = digits[0]
    assert draw(pixels).input_scaling_ == "global"
    assert draw(rng.normal(size=(99, 20)) * np.logspace(-3, 3, 20)).input_scaling_ == "standard"
    strays = rng.normal(size=(len(pixels), 2)) * [1e12, 1e-6]
    layer = draw(np.hstack([pixels, strays]))
    assert layer.input_scaling_ == "mixed"
    assert_allclose(layer.input_scale_[:64], draw(pixels).input_scale_)
    assert_allclose(layer.input_scale_[64:], 1 / strays.std(axis=0))


def test_automatic_settings_count_distinct_rows(rng):
    X = rng.normal(size=(2000, 4))
    weighted = RandomLayer(random_state=0).fit(X, sample_weight=np.full(2000, 5))
    repeated = RandomLayer(random_state=0).fit(X.repeat(5, axis=0))
    assert weighted.n_hidden_ == repeated.n_hidden_ == RandomLayer().fit(X).n_hidden_
    assert RandomLayer().fit(rng.normal(size=(10_000, 4))).n_hidden_ == 1088
    assert_allclose(weighted.weights_, repeated.weights_)
