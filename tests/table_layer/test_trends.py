import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from export.runtimes import run_onnx
from randnet import load, save, to_onnx
from table_layer.problems import regressor

START = pd.Timestamp("2021-01-01")


def sales(rows=3000, slope=0.01):
    """Three years, of which the last quarter is to be predicted."""
    rng = np.random.default_rng(0)
    days = np.sort(rng.integers(1095, size=rows))
    table = pd.DataFrame(
        {
            "day": START + pd.to_timedelta(days, "D"),
            "price": rng.normal(size=rows),
            "shop": rng.choice(list("abc"), rows),
        }
    )
    rest = np.sin(2 * table.price) * (1 + (table.shop == "a")) + (table.day.dt.day_of_week == 6)
    return table, rest.to_numpy() + 0.3 * rng.normal(size=rows), slope * days, days < 820


def error(found, truth):
    return np.sqrt(np.mean((found - truth) ** 2))


@pytest.mark.parametrize("slope", [0.003, -0.1])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"precision": "int16"},
        {"loss": "huber"},
        {"penalty": "ridge", "alpha": 1},
        {"n_estimators": 2},
    ],
)
@pytest.mark.filterwarnings("ignore:The rounding of int16")  # beside the steeper trend
def test_a_date_carries_on_as_if_detrended_by_hand(slope, settings):
    table, rest, trend, past = sales(slope=slope)
    model = regressor(**settings).fit(table[past], (rest + trend)[past])
    by_hand = regressor(**settings).fit(table[past], rest[past]).predict(table[~past])
    assert error(model.predict(table[~past]), (rest + trend)[~past]) < 1.3 * error(
        by_hand, rest[~past]
    )
    assert model.layer_.columns_["day"] == "dates, with a trend"
    assert model.layer_.columns_["price"] == "numbers"


def test_a_number_carries_on_both_ways_until_it_warns(rng):
    X = rng.uniform(size=(1500, 2))
    model = regressor().fit(X, 5 * X[:, 0] + np.cos(6 * X[:, 1]) + 0.1 * rng.normal(size=1500))
    assert_allclose(model.predict([[-2, 0.5], [3, 0.5]]), np.array([-10, 15]) - 1, atol=0.3)
    assert model.feature_importances_[0] > 0.55
    for far in (-9999, 6):
        with pytest.warns(UserWarning, match="Column 0 of X lies so far beyond"):
            assert abs(model.predict([[far, 0.5]])[0]) < 23


@pytest.mark.parametrize("shape", [lambda t: np.minimum(t, 5), lambda t: np.abs(t - 6), np.sin])
def test_an_effect_that_levels_off_or_turns_is_no_trend(shape):
    table, rest, trend, past = sales()
    model = regressor().fit(table[past], (rest + shape(trend))[past])
    assert model.layer_.columns_["day"] == "dates"


def test_files_exports_streams_and_contributions(tmp_path):
    table, rest, trend, past = sales()
    model = regressor().fit(table[past], (rest + trend)[past])
    future = table[~past].copy()
    future.iloc[0, 0] = pd.NaT
    save(model, tmp_path / "model")
    assert_allclose(load(tmp_path / "model").predict(future), model.predict(future))
    numbers = np.column_stack([(future.day - pd.Timestamp(0)).dt.total_seconds(), future.price])
    found = run_onnx(to_onnx(model), numbers, text=future[["shop"]].to_numpy(object))
    assert_allclose(found["predict"], model.predict(future), atol=1e-8)
    assert model.contributions(future[-200:])[:, 0].mean() == pytest.approx(
        trend[-200:].mean() - trend[past].mean(), abs=0.3
    )
    model.partial_fit(table[~past], (rest + trend)[~past])
    assert error(model.predict(table[~past]), (rest + trend)[~past]) < 0.5
