import numpy as np
import pytest
from numpy.testing import assert_allclose

from problems import fastest_precision
from randnet import ELMClassifier, ELMRegressor, RandomLayer, ReadoutRegressor, merge
from randnet._training.settings import THRESHOLDS


@pytest.fixture
def every_job_is_large(monkeypatch):
    monkeypatch.setattr(THRESHOLDS, "large_job", 0)


@pytest.mark.parametrize(
    ("precision", "tolerance"), [("float32", 1e-4), ("int16", 5e-3), ("int8", 8e-2)]
)
@pytest.mark.parametrize(
    "settings",
    [{}, {"activation": "relu"}, {"weights": "hadamard"}, {"direct_link": True}],
    ids=str,
)
def test_lower_precisions_stay_close_to_float64(digits, precision, tolerance, settings):
    exact, rounded = (
        ELMClassifier(400, alpha=10, precision=name, random_state=0, **settings).fit(*digits)
        for name in ("auto", precision)
    )
    assert (exact.precision_, rounded.precision_) == ("float64", precision)
    assert_allclose(
        rounded.decision_function(digits[0]), exact.decision_function(digits[0]), atol=tolerance
    )


@pytest.mark.usefixtures("every_job_is_large")
@pytest.mark.parametrize("penalty", ["nuclear", "ridge"])
def test_auto_returns_to_float64_when_rounding_would_cost_accuracy(rng, penalty):
    X = rng.uniform(-1, 1, (3000, 2))
    y = np.sin(3 * X[:, 0]) * X[:, 1]
    model = ELMRegressor(400, penalty=penalty, random_state=0).fit(X, y)
    assert model.precision_ == "float64"
    assert np.std(model.predict(X) - y) < 2e-5
    for precision in ("int8", "int16", "float32"):
        with pytest.warns(UserWarning, match="precision='float64'"):
            model.set_params(precision=precision).fit(X, y)


@pytest.fixture(scope="module")
def large_job():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(34_000, 30))
    return X, np.tanh(X @ rng.normal(size=30) / 5), rng.normal(size=len(X))


def rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


def test_auto_takes_the_fastest_precision_on_a_large_noisy_job(every_core, large_job):
    X, signal, noise = large_job
    y = signal + 0.3 * noise
    auto, exact = (
        ELMRegressor(500, precision=name, random_state=0).fit(X[:30_000], y[:30_000])
        for name in ("auto", "float64")
    )
    assert auto.precision_ == fastest_precision(every_core)
    assert rmse(auto, X[30_000:], y[30_000:]) == pytest.approx(
        rmse(exact, X[30_000:], y[30_000:]), rel=2e-3
    )


def test_auto_leaves_integers_on_a_large_noiseless_job(every_core, large_job):
    X = large_job[0]
    model = ELMRegressor(500, weight_scale=0.003, random_state=0).fit(X, X[:, 0])
    assert model.precision_ == "float64"
    error = rmse(model, X, X[:, 0])
    assert error == rmse(model.set_params(precision="float64").fit(X, X[:, 0]), X, X[:, 0])
    with pytest.warns(UserWarning, match="rounding of int16"):
        assert rmse(model.set_params(precision="int16").fit(X, X[:, 0]), X, X[:, 0]) > 1.5 * error


def test_a_stream_never_starts_at_8_bits(every_core, large_job):
    X, signal, noise = large_job
    model = ELMRegressor(500, random_state=0).partial_fit(X, signal + noise)
    assert model.precision_ == fastest_precision(every_core, bytes_too=False)


def test_a_signal_that_8_bits_hide_altogether_is_noticed(rng):
    """Such a fit has tiny weights, so the noise in its scores cannot show what it missed."""
    common, y = rng.normal(size=(9000, 1)), rng.normal(size=9000)
    X = common + 3e-5 * y[:, None] * np.resize([1, -1], 60)
    model = ELMRegressor(100, penalty="ridge", random_state=0)
    assert model.fit(X, y).score(X, y) > 0.99
    with pytest.warns(UserWarning, match="rounding of int8"):
        model.set_params(precision="int8").fit(X, y)
    assert model.score(X, y) < 0.1


@pytest.mark.usefixtures("every_job_is_large")
def test_auto_keeps_a_small_column_among_large_ones_in_a_wide_readout(every_core, rng):
    y = rng.normal(size=300)
    X = np.column_stack([1e-5 * y, rng.normal(size=(300, 3)) @ rng.normal(size=(3, 400))])
    model = ReadoutRegressor(penalty="ridge").fit(X[:200], y[:200])
    assert model.precision_ == "float64"
    assert model.score(X[200:], y[200:]) > 0.95


@pytest.mark.usefixtures("every_job_is_large")
def test_a_wide_readout_is_rounded_but_streams_on_in_float64(every_core, rng):
    X = rng.normal(size=(500, 400))
    y = X[:, 0] + rng.normal(size=500)
    model = ReadoutRegressor(penalty="ridge", alpha=50).fit(X[:200], y[:200])
    assert model.precision_ == fastest_precision(every_core)
    model.partial_fit(X[200:], y[200:])
    exact = ReadoutRegressor(penalty="ridge", alpha=50, precision="float64").fit(X, y)
    assert_allclose(model.coef_, exact.coef_, atol=1e-12)


@pytest.mark.parametrize("columns", [10, 64])
def test_int8_forgets_exactly(rng, columns):
    X = rng.normal(size=(3000, columns))
    y = X[:, 0] + rng.normal(size=3000)
    settings = {"layer": RandomLayer(80, random_state=0).fit(X), "penalty": "ridge", "alpha": 10}
    model = ELMRegressor(**settings, precision="int8").fit(X, y).forget(X[2000:], y[2000:])
    rest = ELMRegressor(**settings, precision="int8").fit(X[:2000], y[:2000])
    assert_allclose(model.predict(X), rest.predict(X), atol=1e-5)


def test_a_merge_counts_the_coarser_rounding_for_all_rows(rng):
    X = rng.normal(size=(2200, 10))
    layer = RandomLayer(50, random_state=0).fit(X)
    parts = [
        ELMRegressor(layer=layer, precision=name).partial_fit(X[rows], X[rows, 0])
        for name, rows in (("int8", slice(200)), ("int16", slice(200, None)))
    ]
    merged = merge(part.set_params(precision="auto") for part in parts)
    assert merged.precision_ == "int8"
    assert merged._training.learned.moments.rounding == pytest.approx(2200 / 127**2 / 12)


@pytest.mark.parametrize("precision", ["float32", "int16"])
def test_a_few_wide_rows_give_no_false_warning(rng, precision):
    X, y = rng.normal(size=(8, 200)), rng.normal(size=8)
    model = ReadoutRegressor(penalty="ridge", alpha=1e-6, precision=precision).fit(X, y)
    assert_allclose(model.predict(X), y, atol=1e-3)
