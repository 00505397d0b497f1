import pickle
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.base import clone

import randnet
from optional import optional
from randnet import ELMRegressor, Forecaster, plot
from randnet._estimators.forecasting import network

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
    assert stream.model_._training.learned.rows == 2 * (2000 - 12)
    np.testing.assert_allclose(
        stream.predict_interval(X), model().fit(X[:2000]).predict_interval(X), rtol=0.01
    )
    grown = pickle.loads(pickle.dumps(fitted())).partial_fit(X[1000:1001]).partial_fit(X[1001:1900])
    assert grown.model_._training.learned.rows == 2 * (1900 - 12)
    assert not np.allclose(grown.predict(X), fitted().predict(X), rtol=1e-5)


def test_a_long_series_is_sampled_and_only_its_end_is_kept(monkeypatch):
    monkeypatch.setattr(network, "_USUAL_WINDOWS", 1000)
    monkeypatch.setattr("randnet._estimators.forecasting.forecaster._MOST_KEPT_STEPS", 100)
    found, (past, future) = model().fit(series()[:1012]).partial_fit(series()[1012:2012]), later()
    assert found.model_._training.learned.rows == 2000
    assert len(found._history.values) == 2 * 59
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


def wave(steps, seed=0):
    return np.sin(np.arange(steps) * np.pi / 12) + 0.1 * np.random.default_rng(seed).normal(
        size=steps
    )


DATED = pd.Series(wave(800), pd.date_range("2024", periods=800, freq="h"))


@pytest.mark.parametrize(
    "history",
    [
        DATED[::-1],
        DATED.drop(DATED.index[[50, 51, 300, 790, 791, 792, 793, 794]]).to_frame(),
        np.where(np.arange(800) % 37 == 0, np.nan, wave(800)),
        np.ma.masked_where(np.arange(800) % 37 == 0, wave(800)),
    ],
)
def test_order_and_gaps_keep_the_phase(history):
    assert np.std(np.ravel(model().fit(history).predict(history)) - wave(812)[800:]) < 0.14


@pytest.mark.parametrize("place", [300, 790])
def test_a_sentinel_is_missing_and_a_jump_is_not(place):
    history = np.where(np.arange(800) == place, -9999, wave(800))
    with pytest.warns(UserWarning, match="far beyond"):
        found = model().fit(history).predict(history)
    assert np.std(found - wave(812)[800:]) < 0.14
    assert model().fit(wave(800)).predict(np.append(wave(800), [5000, 5000])).min() > 1000


def test_a_straight_line_stays_straight_and_few_steps_stay_in_bounds(rng):
    line, few = 100 + np.arange(63.0), rng.random(10)
    found = Forecaster(horizon=3, random_state=0).fit(line[:60]).predict(line[:60])
    np.testing.assert_allclose(found, line[60:], atol=0.02)
    assert Forecaster(horizon=30).fit(few).predict_interval(few)[1].max() < 100


def test_a_list_of_equal_series_is_doubted():
    with pytest.warns(UserWarning, match="3 steps of 90 channels"):
        model().fit([wave(90)] * 3)


def test_a_late_starter(rng):
    history = np.append(np.zeros(260), rng.poisson(5, 40))
    assert np.abs(model().fit(history).predict(history) - 5).max() < 5


def covered(found, history):
    cases = sliding_window_view(history.reshape(len(history), -1), 60, axis=0).swapaxes(1, 2)
    low, high = found.predict_interval(cases[:, :48])
    return ((low <= cases[:, 48:]) & (cases[:, 48:] <= high))[..., 0].mean()


def test_intervals_follow_the_scale_of_each_window():
    beside_zeros, flat_start = (
        np.c_[wave(1400), np.zeros((1400, 9))],
        np.r_[np.zeros(100), wave(1300)],
    )
    for share in (
        covered(model().fit(wave(800)), 100 * wave(600, 2)),
        covered(model().fit(beside_zeros[:800]), beside_zeros[800:]),
        covered(
            model().partial_fit(flat_start[:100]).partial_fit(flat_start[100:800]), flat_start[800:]
        ),
    ):
        assert 0.85 < share < 0.96


@pytest.mark.parametrize("steps", [10, 36])
def test_intervals_of_a_short_random_walk(steps, rng):
    inside = []
    for walk in rng.normal(size=(40, steps + 6)).cumsum(axis=1):
        low, high = (
            Forecaster(horizon=6, n_hidden=16, random_state=0)
            .fit(walk[:-6])
            .predict_interval(walk[:-6])
        )
        inside.append((low <= walk[-6:]) & (walk[-6:] <= high))
    assert np.mean(inside) > 0.8


def test_a_list_of_unequal_series():
    waves = [wave(steps + 12, steps) for steps in (90, 400, 555)]
    found = model().fit([one[:-12] for one in waves])
    assert np.std(found.predict([one[:-12] for one in waves]) - [one[-12:] for one in waves]) < 0.14
    assert found.predict([wave(50), wave(50)]).shape == (2, 12)


def test_a_model_of_0_3_goes_on(rng):
    old = pickle.loads(
        (Path(__file__).parents[1] / "storage/format3/pickles/forecaster.pickle").read_bytes()
    )
    X, rows = rng.normal(size=(60, 4)), old.model_._training.learned.rows
    beside = Forecaster(4, 2, layer=old.model_.layer_).fit(X)
    assert randnet.merge([old, beside]).model_._training.learned.rows == rows + 4 * 55
    assert old.partial_fit(X).model_._training.learned.rows == rows + 4 * 60
    with pytest.raises(ValueError, match="at least 4 steps without NaN"):
        old.predict(X[:3])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.fit(np.append(series(), np.inf)), "infinity"),
        (lambda m: clone(m).set_params(window=100_000).fit(series()), "may be 25,000"),
        (lambda m: clone(m).set_params(season=48).fit(series()), "too short for season"),
        (lambda m: m.predict(series(), future=series()), "fitted on arrays"),
        (lambda m: m.fit(series(), series()), "takes no y"),
        (lambda m: m.fit(pd.DataFrame({"at": pd.date_range("2020", periods=99), "x": 1})), "dates"),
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
    rows = [one.model_._training.learned.rows for one in (first, second, merged)]
    assert rows[0] + rows[1] == rows[2]
    assert not np.allclose(merged.predict(early), before, rtol=1e-6)
    np.testing.assert_array_equal(first.predict(early), before)
    assert np.abs((merged.predict(early) - series()[1000:1012]) / UNITS).max() < 0.5
    with pytest.raises(ValueError, match="give it to every model as layer="):
        randnet.merge([first, model().fit(late)])
    with pytest.raises(ValueError, match="differ in type: Forecaster and ELMRegressor"):
        randnet.merge([first, first.model_])
