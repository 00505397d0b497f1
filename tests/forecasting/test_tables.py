import copy
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import randnet
from forecasting.problems import HORIZON, NOISE, error, fitted, model, parted, shops
from optional import optional

pl = optional("polars")
PAST, FUTURE = parted(shops())
PLANS = FUTURE.drop(columns="y")


@pytest.mark.parametrize("seed", [0, 1])  # the second has new series
def test_promotions_count_if_they_are_known_ahead(seed):
    past, future = parted(shops(seed=seed))
    known = fitted().predict_interval(past, future=future)
    assert list(known) == ["unique_id", "ds", "y", "low", "high"]
    pd.testing.assert_frame_equal(known[["unique_id", "ds"]], future[["unique_id", "ds"]])
    assert error(known, future) < 1.15 * NOISE
    unknown = fitted().predict_interval(past)
    assert 2 * NOISE < error(unknown, future) < 0.25
    for found in known, unknown:
        assert 0.75 < future.y.between(found.low, found.high).mean() < 0.99


def test_a_covariate_that_repeats_the_target_does_not_leak():
    past = PAST.drop(columns="promo").assign(revenue=3 * PAST.y)
    found = model().fit(past).predict_interval(past)
    assert error(found, FUTURE) < 0.25
    assert FUTURE.y.between(found.low, found.high).mean() > 0.75


def test_a_leading_indicator_is_read_from_the_past(rng):
    orders = rng.normal(size=(10, 203))
    table = pd.DataFrame(
        {
            "unique_id": np.arange(2000) // 200,
            "ds": np.arange(2000) % 200,
            "orders": orders[:, 3:].ravel(),
        }
    ).assign(y=orders[:, :-3].ravel() + 0.1 * rng.normal(size=2000))
    found = model(horizon=3).backtest(table, 10)
    assert np.abs(found.forecast - found.y).mean() < 0.35  # and 0.8 without it


@pytest.mark.parametrize(
    "form",
    [
        lambda table: table.sample(frac=1, random_state=0),
        lambda table: table.sort_values("ds")[table.columns[::-1]],
        lambda table: table.astype({"unique_id": "category", "region": "category"}),
        lambda table: table.convert_dtypes(),
        lambda table: table.set_index(["unique_id", "ds"]),
        lambda table: table.convert_dtypes(dtype_backend="pyarrow"),
        lambda table: table.astype({"ds": str, "promo": int}),
        lambda table: table.astype(str),
        lambda table: pl.from_pandas(table),
        lambda table: pl.from_pandas(table.astype({"unique_id": "category"})),
        lambda table: pa.Table.from_pandas(
            table.astype({"unique_id": "category"}), preserve_index=False
        ),
    ],
)
def test_any_form_gives_the_same(form):
    found = model().fit(form(PAST)).predict(form(PAST), form(PLANS))
    assert type(found) is type(form(PAST))
    assert_allclose(np.asarray(found["y"], float), fitted().predict(PAST, PLANS).y, rtol=1e-6)
    assert list(np.asarray(found["unique_id"])) == list(FUTURE.unique_id)


def test_other_names_and_one_series():
    names = {"ds": "day", "y": "sold"}
    one = PAST[PAST.unique_id == "shop 000"].drop(columns="unique_id").rename(columns=names)
    found = model(time_col="day", target_col="sold").fit(one)
    assert list(found.predict(one, PLANS[:7].drop(columns="unique_id").rename(columns=names))) == [
        "day",
        "sold",
    ]
    assert (found.seasons_[0], found.window_) == (7, 8 * 364)


def test_absent_rows_are_missing_values(rng):
    bare = PAST[["unique_id", "ds", "y"]]
    is_inner = bare.duplicated("unique_id") & bare.duplicated("unique_id", keep="last")
    is_gone = is_inner & (rng.random(len(bare)) < 0.15)
    forms = bare[~is_gone], bare.assign(y=bare.y.mask(is_gone))
    absent, missing = (model().fit(form).predict(form) for form in forms)
    pd.testing.assert_frame_equal(absent, missing)
    assert error(absent, FUTURE) < 0.25


@pytest.mark.parametrize("steps", [1, 2, 5, 12, 20])
def test_short_new_series(steps):
    past = PAST.groupby("unique_id").tail(steps)
    found = fitted().predict_interval(past, future=PLANS)
    of_means = error({"y": past.groupby("unique_id").y.mean().repeat(HORIZON)}, FUTURE)
    assert error(found, FUTURE) < (1.1 if steps < 12 else 0.6) * of_means
    assert FUTURE.y.between(found.low, found.high).mean() > 0.7


def test_counts_with_many_zeros(rng):
    means = rng.lognormal(-1.5, 1, 60).repeat(80)
    table = pd.DataFrame({"unique_id": np.arange(4800) // 80, "ds": np.arange(4800) % 80})
    found = model().backtest(table.assign(y=rng.poisson(means)), 2)
    assert found.low.min() == 0
    assert np.abs(found.forecast - found.y).mean() < 1.1 * found.y.mean()
    assert 0.83 < found.y.between(found.low, found.high).mean() < 0.98


def test_a_backtest_reads_only_earlier_rows():
    table = shops()
    found = model().backtest(table, 3, known=["promo"])
    assert list(found) == ["unique_id", "ds", "cutoff", "y", "forecast", "low", "high"]
    assert len(found) == 12 * 3 * HORIZON
    assert_array_equal(found.y, found.drop(columns="y").merge(table).y)
    first = model().fit(table[table.ds <= found.cutoff.min()])
    for cutoff, part in found.groupby("cutoff"):
        by_hand = first.predict_interval(table[table.ds <= cutoff], future=table.drop(columns="y"))
        assert_allclose(part[["forecast", "low", "high"]], by_hand[["y", "low", "high"]])
    unknown = model().backtest(table, 3)
    assert np.abs(unknown.forecast / unknown.y - 1).mean() > 2 * NOISE


def test_a_stream_of_days_and_of_new_series(tmp_path):
    stream = model()
    days = PAST.ds.rank(method="dense") // 10
    for _, part in PAST.groupby(days):
        randnet.save(stream.partial_fit(part), tmp_path / "m", resumable=True)
        stream = randnet.load(tmp_path / "m")
    assert error(stream.predict(PAST, PLANS), FUTURE) < 1.2 * NOISE
    rows = stream.model_._training.learned.rows
    stream.partial_fit(shops(1, 50, seed=2))
    assert stream.model_._training.learned.rows == rows + 50 - HORIZON


def test_files_and_pickles(tmp_path):
    randnet.save(fitted(), tmp_path / "m")
    assert b"shop 0" not in (tmp_path / "m").read_bytes()
    for found in randnet.load(tmp_path / "m"), pickle.loads(pickle.dumps(fitted())):
        pd.testing.assert_frame_equal(
            found.predict_interval(PAST, 0.8, PLANS), fitted().predict_interval(PAST, 0.8, PLANS)
        )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.predict(PAST, PLANS.drop(index=9)), "lacks the time 2024-06-26.* 'shop 001'"),
        (lambda m: m.predict(PAST, PLANS[7:]), "of series 'shop 000'"),
        (lambda m: m.predict(PAST, pd.concat([PLANS, PLANS])), "'shop 000' .* more than once"),
        (lambda m: m.predict(PAST.drop(columns="promo")), r"lacks the columns \['promo'\]"),
        (lambda m: m.predict(PAST.y.to_numpy()), "must be one too"),
        (lambda m: m.predict_interval(PAST, 90), "coverage"),
        (lambda m: m.partial_fit(PAST[20:30]), "series 'shop 000' do not follow"),
        (lambda m: m.fit(PAST.rename(columns={"unique_id": "shop"})), "id_col="),
        (lambda m: m.fit(PAST.rename(columns={"y": "sold"})), r"lacks the columns \['y'\]"),
        (lambda m: m.fit(PAST.assign(y=PAST.region)), "must hold numbers"),
        (lambda m: m.fit(PAST.assign(y=np.inf)), "infinite"),
        (lambda m: m.fit(PAST.assign(y=np.nan)), "only missing"),
        (lambda m: m.fit(PAST.assign(unique_id=None)), "missing IDs"),
        (lambda m: m.fit(PAST.rename(columns=str.upper)), "id_col=, time_col="),
        (lambda m: m.fit(PAST[:0]), "no rows"),
        (lambda m: m.backtest(PAST, 30), "Lower n_windows"),
        (lambda m: m.backtest(PAST, known=["price"]), "not among the covariates"),
        (lambda m: model(step="fortnight").fit(PAST), "step must be"),
        (lambda m: randnet.merge([m, m]), "has covariates"),
    ],
)
def test_refusals_leave_the_model(call, message):
    found = copy.copy(fitted())
    with pytest.raises(ValueError, match=message):
        call(found)
    assert_array_equal(found.predict(PAST).y, fitted().predict(PAST).y)


@pytest.mark.parametrize(
    ("past", "plans", "message"),
    [
        (PAST, PLANS.rename(columns={"promo": "Promo"}), r"\['Promo'\] of future"),
        (PAST.assign(price=1), PLANS, r"\['price'\] of X"),
        (PAST, PLANS.assign(promo=PLANS.promo.where(PLANS.index > 0)), "missing values of 'promo'"),
        (PAST.assign(y=PAST.y.where(PAST.unique_id != "shop 003")), PLANS, "'shop 003'.* NaN"),
        (PAST.assign(y=PAST.y.where(PAST.index != 99, -1e9)), PLANS, "'shop 000'.* far beyond"),
    ],
)
def test_warnings(past, plans, message):
    with pytest.warns(UserWarning, match=message):
        fitted().predict(past, plans)


def test_ids_that_differ_in_case_are_doubted():
    with pytest.warns(UserWarning, match="'SHOP 000' and 'shop 000' are two series"):
        fitted().predict(PAST.assign(unique_id=PAST.unique_id.where(PAST.index > 9, "SHOP 000")))


def test_the_plot():
    ax = randnet.plot.forecast(
        fitted(), PAST, series="shop 001", future=PLANS, ax=Figure().subplots()
    )
    wanted = fitted().predict(PAST, PLANS)[7:14]
    assert_allclose(ax.lines[1].get_ydata(), wanted.y)
    assert list(ax.lines[1].get_xdata()) == list(wanted.ds)
    ax.figure.draw_without_rendering()
