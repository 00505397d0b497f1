"""Weights, unbounded features and streams take the integer path, and lose nothing by it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import randnet
from problems import fastest_precision, gram_of, relative_error
from randnet import ELMClassifier, ELMRegressor, RandomLayer, ReadoutRegressor, merge
from randnet._training.settings import THRESHOLDS

ROWS = 6000
JOBS = {
    "two weights": (ELMRegressor(200), lambda rng: rng.choice([1.0, 9.0], ROWS)),
    "many weights": (ELMRegressor(200), lambda rng: rng.exponential(size=ROWS)),
    "relu": (ELMRegressor(200, activation="relu"), lambda _: np.ones(ROWS)),
    "direct link": (ELMRegressor(500, direct_link=True), lambda _: np.ones(ROWS)),
    "given features": (ReadoutRegressor(), lambda rng: rng.exponential(size=ROWS)),
}


@pytest.fixture(autouse=True)
def every_job_is_large(monkeypatch):
    monkeypatch.setattr(THRESHOLDS, "large_job", 0)


@pytest.fixture
def rows(rng):
    X = rng.standard_t(6, size=(ROWS, 30))
    return X, np.tanh(X[:, :3].sum(axis=1)) + 0.3 * rng.normal(size=ROWS)


@pytest.fixture(params=JOBS)
def job(request, rng):
    model, weights = JOBS[request.param]
    seed = {"random_state": 0} if isinstance(model, ELMRegressor) else {}
    return clone(model).set_params(**seed), weights(rng)


def gram(core, model):
    return gram_of(core, model._training.learned.moments)[0]


def with_its_layer(model, **changes):
    if isinstance(model, ReadoutRegressor):
        return clone(model).set_params(**changes)
    return ELMRegressor(layer=model.layer_, **changes)


def test_auto_takes_integers_and_predicts_as_float64_does(every_core, rows, job):
    (X, y), (model, weights) = rows, job
    exact = clone(model).set_params(precision="float64")
    errors = [
        np.std(each.fit(X[:5000], y[:5000], weights[:5000]).predict(X[5000:]) - y[5000:])
        for each in (model, exact)
    ]
    assert model.precision_ == fastest_precision(every_core)
    assert errors[0] == pytest.approx(errors[1], rel=5e-3)


@pytest.mark.parametrize("precision", ["int8", "int16"])
def test_forget_and_merge_are_exact_after_saving(core, rows, job, precision, tmp_path):
    (X, y), (model, weights) = rows, job
    model.set_params(precision=precision).fit(X, y, weights)
    first, second = (
        with_its_layer(model, precision=precision).fit(X[part], y[part], weights[part])
        for part in (slice(2500), slice(2500, None))
    )
    assert relative_error(gram(core, merge([first, second])), gram(core, model)) < 1e-13
    randnet.save(model, tmp_path / "model", resumable=True)
    rest = randnet.load(tmp_path / "model").forget(X[2500:], y[2500:], weights[2500:])
    assert relative_error(gram(core, rest), gram(core, first)) < 1e-13


@pytest.mark.parametrize("precision", ["int8", "int16"])
def test_a_fading_stream_equals_one_weighted_fit(core, rows, precision):
    X, y = rows
    layer = RandomLayer(100, random_state=0).fit(X)
    whole, stream = (ELMRegressor(layer=layer, precision=precision, half_life=800) for _ in "ab")
    for part in np.array_split(np.arange(ROWS), 7):
        stream.partial_fit(X[part], y[part])
    assert relative_error(gram(core, stream), gram(core, whole.fit(X, y))) < 2e-6
    exact = ELMRegressor(layer=layer, precision="float64", half_life=800).fit(X, y)
    assert stream.score(X, y) == pytest.approx(exact.score(X, y), abs=2e-3)


def test_weights_stay_in_floats_where_a_hold_out_would_not_subtract(rows, rng):
    X, y = (np.repeat(part[:300], 20, axis=0) for part in rows)
    model = ELMRegressor(200, random_state=0).fit(X, y, rng.exponential(size=ROWS))
    assert model.precision_ == "float32"


@pytest.mark.parametrize("change", ["a faint column", "a large mean"])
def test_uneven_given_features_are_not_rounded_together(rng, change):
    X = rng.normal(size=(ROWS, 30))
    y = X[:, 0] + 0.3 * rng.normal(size=ROWS)
    X[:, 0] = 1e-3 * X[:, 0] if change == "a faint column" else X[:, 0] + 1e3
    for precision, used in (("auto", "float32"), ("int8", "int8")):
        model = ReadoutRegressor(penalty="ridge", alpha=1e-6, precision=precision)
        if used == "int8" and change == "a faint column":
            with pytest.warns(UserWarning, match="rounding of int8"):
                model.fit(X, y)
        else:
            model.fit(X, y)
        assert model.score(X, y) > 0.9  # of at most 0.917
        assert model.precision_ in (used, "float64")


@pytest.mark.parametrize("model", [ELMRegressor(100, direct_link=True), ReadoutRegressor()])
def test_an_exact_linear_trend_is_still_found(rows, model):
    X = rows[0]
    y = X @ np.arange(30)
    assert np.std(clone(model).fit(X, y).predict(X) - y) < 1e-5 * np.std(y)


def with_indicators(rng, rows, levels, jumps=True):
    """Four indicators, which add up to 1 unless the level is a fifth, and heavy-tailed numbers."""
    numbers, codes = rng.standard_t(3, size=(rows, 8)), rng.integers(levels, size=rows)
    trend = numbers @ np.arange(8.0) / 4 + 2 * (np.abs(numbers).max(axis=1) > 7) * jumps
    return np.column_stack([np.eye(5)[codes, :4], numbers]), trend + rng.normal(size=rows)


@pytest.mark.parametrize("precision", ["auto", "int16", "float32"])
def test_a_dominant_link_puts_no_weight_on_the_rounding_of_collinear_inputs(rng, precision):
    (X, y), (new, _) = with_indicators(rng, ROWS, 4), with_indicators(rng, 200, 5)
    model = ELMRegressor(300, direct_link=True, random_state=0)
    exact = clone(model).set_params(precision="float64").fit(X, y)
    model.set_params(precision=precision).fit(X, y)
    assert model.precision_ != "float64"
    assert model._training.recent.last_block_scale > 1
    assert np.abs(model.predict(new) - exact.predict(new)).max() < 1


def test_collinear_given_features_under_a_weak_ridge_are_not_rounded(rng):
    (X, y), (new, _) = with_indicators(rng, ROWS, 4, False), with_indicators(rng, 200, 5)
    model = ReadoutRegressor(penalty="ridge", alpha=1e-4)
    exact = clone(model).set_params(precision="float64").fit(X, y)
    assert_allclose(model.fit(X, y).predict(new), exact.predict(new), atol=1e-6)
    assert model.fit(X[:, 1:], y).precision_ != "float64"


def test_class_weights_take_integers(every_core, digits):
    model = ELMClassifier(400, class_weight="balanced", random_state=0).fit(*digits)
    assert model.precision_ in (fastest_precision(every_core), "int16")


class TestAGrowingStream:
    @pytest.fixture(autouse=True)
    def large_from_1500_rows(self, monkeypatch, every_job_is_large):
        monkeypatch.setattr(THRESHOLDS, "large_job", 1500 * 200 * 262)

    def streamed(self, X, y):
        model, used = ELMRegressor(200, random_state=0), []
        for first in range(0, len(X), 600):
            model.partial_fit(X[first : first + 600], y[first : first + 600])
            used.append(model.precision_)
        return model, used

    def test_is_summed_again_so_that_its_first_rows_leave_exactly(self, every_core, rows):
        (X, y), fast = rows, fastest_precision(every_core, bytes_too=False)
        model, used = self.streamed(X, y)
        assert_array_equal(used, ["float64"] * 2 + [fast] * 8)
        rest = with_its_layer(model, precision=fast).fit(X[900:], y[900:])
        model.forget(X[:900], y[:900])
        tolerance = 1e-13 if fast == "int16" else 2e-6
        assert relative_error(gram(every_core, model), gram(every_core, rest)) < tolerance

    def test_stays_in_float64_where_few_inputs_could_be_fitted_closely(self, rng):
        X = rng.uniform(-1, 1, (ROWS, 2))
        model, used = self.streamed(X, np.sin(3 * X[:, 0]))
        assert set(used) == {"float64"}
        assert_allclose(model.predict(X), np.sin(3 * X[:, 0]), atol=1e-3)
