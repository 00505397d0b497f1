import copy
import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.base import clone

import randnet
from optional import optional
from randnet import ELMRegressor, Forecaster, plot
from randnet._estimators import forecaster

pl = optional("polars")

UNITS = np.array([1, 1000])


def series(steps=3000):
    """Daily cycles on levels that rise for ever, with noise of 0.1."""
    hours = np.arange(steps)[:, None]
    noise = 0.1 * np.random.default_rng(0).normal(size=(steps, 2))
    return (hours / 500 + np.sin(hours * np.pi / 12 + [0, 1]) + noise) * UNITS


def model(**parameters):
    return Forecaster(48, 12, **{"n_hidden": 32, "random_state": 0, **parameters})


@cache
def fitted():
    return model().fit(series()[:1000])


def later():
    return np.split(sliding_window_view(series()[2000:], 60, axis=0).swapaxes(1, 2), [48], axis=1)


@pytest.mark.parametrize("penalty", ["ridge", "nuclear", "rank"])
def test_it_follows_a_level_out_of_the_training_range(penalty):
    (past, future), found = later(), model(penalty=penalty).fit(series()[:2000])
    errors = (found.predict(past) - future) / UNITS
    assert (np.sqrt(np.mean(errors**2, axis=(0, 1))) < 0.115).all()
    low, high = found.predict_interval(past)
    assert np.mean((low <= future) & (future <= high)) == pytest.approx(0.9, abs=0.03)


def test_random_units_learn_what_a_line_cannot():
    values = [0.3]
    for _ in range(1500):
        values.append(3.9 * values[-1] * (1 - values[-1]))
    cases = sliding_window_view(values[1000:], 4)[:, :, None]
    found = Forecaster(3, random_state=0).fit(values[:1000]).predict(cases[:, :3])
    assert np.std(found - cases[:, 3:]) < 0.1 * np.std(values)


def test_histories_in_any_form():
    X, wanted = series()[:1000], fitted().predict(series()[None, 952:1000])[0]
    assert wanted.shape == (12, 2)
    for form in (
        np.asarray,
        np.ndarray.tolist,
        pd.DataFrame,
        pl.DataFrame,
        lambda X: X.astype(">f8"),
    ):
        np.testing.assert_allclose(model().fit(form(X)).predict(form(X)), wanted, rtol=1e-9)
    for form in (np.asarray, pd.Series, pl.Series):
        np.testing.assert_allclose(
            model().fit(form(X[:, 0])).predict(form(X[:, 0])),
            model().fit(X[:, :1]).predict(X[:, :1])[:, 0],
        )


def test_batches_of_any_length_learn_every_window_once(tmp_path):
    X, stream = series(), model()
    for part in np.split(X[:2000], [1000, 1001, 1030]):
        randnet.save(stream.partial_fit(part), tmp_path / "m", resumable=True)
        stream = randnet.load(tmp_path / "m")
    assert stream.model_._training.learned.rows == 2 * (2000 - 59)
    whole = pickle.loads(pickle.dumps(fitted())).partial_fit(X[1000:2000])
    np.testing.assert_allclose(stream.predict_interval(X), whole.predict_interval(X), rtol=1e-7)
    assert not np.allclose(stream.predict(X), fitted().predict(X), rtol=1e-5)


def test_a_long_series_is_learned_in_parts(monkeypatch):
    monkeypatch.setattr(forecaster, "_MOST_CELLS", 1)
    found, (past, future) = model().fit(series()[:2000]), later()
    assert found.model_._training.learned.rows == 2 * (2000 - 59)
    assert np.std((found.predict(past) - future) / UNITS) < 0.115


def test_a_plain_file_has_no_steps_of_the_series(tmp_path):
    randnet.save(fitted(), tmp_path / "m")
    loaded = randnet.load(tmp_path / "m")
    assert series()[999].tobytes() not in (tmp_path / "m").read_bytes()
    np.testing.assert_array_equal(
        loaded.predict_interval(series()), fitted().predict_interval(series())
    )
    with pytest.raises(ValueError, match="resumable"):
        loaded.partial_fit(series()[:5])


def with_gap():
    X = series()
    X[2990, 1] = np.nan
    return X


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.fit(series()[:60]), "need at least 69"),
        (lambda m: m.fit(with_gap()), "NaN"),
        (lambda m: m.partial_fit(with_gap()), "NaN"),
        (lambda m: m.predict(with_gap()[None]), "NaN"),
        (lambda m: m.fit(series(), series()), "takes no y"),
        (lambda m: m.fit(pd.DataFrame({"at": pd.date_range("2020", periods=99), "x": 1})), "dates"),
        (lambda m: m.predict(series()[:47]), "at least 48 steps"),
        (lambda m: m.predict(later()[0].swapaxes(1, 2)), "2 steps of 48 channels"),
        (lambda m: m.partial_fit(series()[:, :1]), "1 features"),
        (lambda m: clone(m).set_params(window=0).fit(series()), "window"),
    ],
)
def test_refusals_leave_the_model(call, message):
    found = pickle.loads(pickle.dumps(fitted()))
    with pytest.raises(ValueError, match=message):
        call(found)
    np.testing.assert_array_equal(found.predict(series()), fitted().predict(series()))


def test_plots(rng):
    ax = plot.forecast(fitted(), series(), channel=1, ax=Figure().subplots())
    np.testing.assert_allclose(ax.lines[1].get_ydata(), fitted().predict(series())[:, 1])
    X, y = rng.normal(size=(300, 2)), rng.normal(size=300)
    regressor = ELMRegressor(20, random_state=0).fit(X, y + X[:, 0])
    ax = plot.intervals(regressor, X, y, ax=Figure().subplots())
    ends = np.array(ax.collections[0].get_segments())[:, :, 1]
    np.testing.assert_allclose(ends.T, regressor.predict_interval(X))


def test_forecasters_on_one_layer_merge():
    early, late = series()[:1000], series()[2000:]
    first = model().fit(early)
    second = model(layer=first.model_.layer_).fit(late)
    before = first.predict(early)
    merged = randnet.merge([first, second])
    rows = [
        np.vstack(side)
        for side in zip(first._rows(early, 48, 60), second._rows(late, 48, 60), strict=True)
    ]
    expected = copy.copy(first.model_).forget(*first._rows(early, 48, 60)).partial_fit(*rows)
    np.testing.assert_allclose(merged.model_.predict(rows[0]), expected.predict(rows[0]), atol=1e-5)
    np.testing.assert_array_equal(first.predict(early), before)
    assert np.abs((merged.predict(early) - series()[1000:1012]) / UNITS).max() < 0.5
    with pytest.raises(ValueError, match="give it to every model as layer="):
        randnet.merge([first, model().fit(late)])
    with pytest.raises(ValueError, match="differ in type: Forecaster and ELMRegressor"):
        randnet.merge([first, first.model_])
