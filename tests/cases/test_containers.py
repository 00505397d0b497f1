"""The same data gives the same model, or the same error, however it is held."""

import datetime
import decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import loadmat, savemat

import randnet.dask
from cases.problems import regressor, smooth
from optional import optional
from randnet import ELMClassifier, RandomLayer
from randnet._data.cells import read_cells, table_of
from storage.helpers import reloaded

pl = optional("polars")

X, Y = smooth(200)
TABLES = {
    "pandas": lambda columns: pa.table(columns).to_pandas(date_as_object=False),
    "pandas on arrow": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda columns: pl.from_arrow(pa.table(columns)),
    "pyarrow": pa.table,
    "record batch": pa.record_batch,
}
in_every_table = pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
DAYS = (100 * X[:, 1]).astype("m8[D]")
DATES = np.datetime64("2024-01-01") + DAYS


def predictions(X, y=Y):
    return regressor(20).fit(X, y).predict(X)


@in_every_table
def test_columns_of_every_kind_of_number(table):
    whole, flags = (100 * X[:, 1]).astype("i2"), X[:, 2] > 0
    decimals = [decimal.Decimal(int(value)) / 4 for value in whole[::-1]]
    columns = {"a": X[:, 0], "b": whole, "c": flags, "d": X[:, 3].astype("f4")}
    expected = np.column_stack([*columns.values(), whole[::-1] / 4])
    assert_array_equal(predictions(table(columns)), predictions(expected[:, :4]))
    assert_array_equal(predictions(table(columns | {"e": decimals})), predictions(expected))
    assert_array_equal(predictions(X, table({"y": Y})["y"]), predictions(X))
    both = predictions(X, table({"y": Y, "z": whole}))
    assert_array_equal(both, predictions(X, np.column_stack([Y, whole])))


@in_every_table
@pytest.mark.parametrize(
    ("column", "cause"),
    [
        (["text"] * 200, r"columns of text.*\['b'\]"),
        ([[1.0, 2.0]] * 200, r"Column 'b' of X holds .*layer=\"series\""),
        ([None, *range(199)], "NaN.*column 1"),
        ([None, *[True] * 199], "NaN.*column 1"),
        ([None, *[datetime.datetime(2024, 1, 1)] * 199], "NaN.*column 1"),
    ],
    ids=["text", "lists", "integer", "boolean", "date"],
)
def test_the_same_error(table, column, cause):
    with pytest.raises(ValueError, match=cause):
        predictions(table({"a": X[:, 0], "b": column}))


@in_every_table
def test_names_are_checked(table):
    model = regressor(20).fit(table({"a": X[:, 0], "b": X[:, 1]}), Y)
    assert model.feature_names_in_.tolist() == ["a", "b"]
    with pytest.raises(ValueError, match="same order"):
        model.predict(table({"b": X[:, 1], "a": X[:, 0]}))


@in_every_table
@pytest.mark.parametrize("times", [DATES, DAYS], ids=["dates", "durations"])
def test_times_are_seconds_in_any_unit(table, times, tmp_path):
    def of(unit):
        return table({"a": X[:, 0], "when": times.astype(f"{times.dtype.kind}8[{unit}]")})

    model = reloaded(regressor(20).fit(of("us"), Y), tmp_path)
    expected = predictions(np.column_stack([X[:, 0], times.astype("i8") * 86400]))
    for unit in ("ms", "us", "ns", *["D"] * (times is DATES)):
        assert_array_equal(model.predict(of(unit)), expected)
    with pytest.raises(ValueError, match=r"columns at \[\], but had them at \[1\]"):
        model.predict(table({"a": X[:, 0], "when": X[:, 1]}))


@in_every_table
def test_a_time_zone_changes_no_instant(table):
    plain = pa.array(DATES.astype("M8[us]"))
    zoned = plain.cast(pa.timestamp("us", "UTC")).cast(pa.timestamp("us", "Asia/Tokyo"))
    assert_array_equal(predictions(table({"when": zoned})), predictions(DATES[:, None]))


@in_every_table
@pytest.mark.parametrize("unit", ["ms", "ns"])
def test_a_missing_time_in_a_zone_stays_missing(table, unit):
    zoned = pa.array([1500, None, -2 * 10**12 - 1], pa.timestamp(unit, "Asia/Tokyo"))
    expected = np.array([1500, "NaT", -2 * 10**12 - 1], f"M8[{unit}]")
    assert_array_equal(
        *(read_cells(table_of(X))[:] for X in (table({"when": zoned}), expected[:, None]))
    )


@pytest.mark.parametrize("layer", [None, "table"])
@pytest.mark.parametrize(
    "hold",
    [
        lambda: pa.table({"day": pa.array(DATES).cast(pa.date64())}),
        lambda: pa.table({"day": pa.array(DATES).dictionary_encode()}),
        lambda: pd.DataFrame({"day": pd.Categorical(DATES.astype("M8[ns]"))}),
        lambda: pd.DataFrame({"day": DATES.astype(object)}),
        lambda: pd.DataFrame({"day": pd.DatetimeIndex(DATES, tz="UTC").tz_convert("dateutil/CET")}),
        lambda: [{"day": day} for day in DATES.tolist()],
    ],
    ids=["date64", "dictionary", "categorical", "objects", "dateutil", "dicts"],
)
def test_dates_in_any_type_are_seconds(hold, layer):
    found, wanted = (
        regressor(20, layer=layer).fit(X, Y).predict(X) for X in (hold(), DATES[:, None])
    )
    assert_array_equal(found, wanted)


def test_a_model_of_0_3_goes_on_reading_date64_as_milliseconds():
    ticks = DATES.astype("M8[ms]").astype(np.int64)
    model = regressor(20).fit(pa.table({"day": ticks}), Y)
    del model._time_zones
    found = model.predict(pa.table({"day": pa.array(DATES).cast(pa.date64())}))
    assert_array_equal(found, model.predict(pa.table({"day": ticks})))


def test_integers_of_128_bits():
    whole = (100 * X[:, :2]).astype(int)
    wide = pl.DataFrame(whole, orient="row").cast(pl.Int128)
    assert_array_equal(predictions(wide, wide[:, 0]), predictions(whole, whole[:, 0]))
    assert_array_equal(predictions(wide, wide), predictions(whole, whole))


@pytest.mark.parametrize("layer", [None, "table"])
def test_columns_under_integer_names_keep_their_order(layer, tmp_path):
    frame = pd.DataFrame(X[:, :2], columns=[2019, 2020])
    model = reloaded(regressor(20, layer=layer).fit(frame, Y), tmp_path)
    with pytest.raises(ValueError, match=r"same order(?s:.*)Put them in that order"):
        model.predict(frame[[2020, 2019]])
    assert_array_equal(model.predict(frame[[2020, 2019]].to_dict("records")), model.predict(frame))


@pytest.mark.filterwarnings("ignore:The text or categorical columns")
@pytest.mark.parametrize("layer", [None, "table"])
def test_dask_reads_the_objects_that_it_has_turned_into_text(layer):
    flags = [None if layer and value > 1 else bool(value > 0) for value in X[:, 0]]
    decimals = [decimal.Decimal(int(9 * value)) for value in X[:, 1]]
    frame = pd.DataFrame({"flag": pd.Series(flags, dtype=object), "price": decimals, "c": X[:, 2]})
    model = randnet.dask.fit(regressor(20, layer=layer), dd.from_pandas(frame, npartitions=3), Y)
    wanted = regressor(20, layer=layer).fit(frame, Y).predict(frame)
    assert_allclose(model.predict(frame), wanted, atol=1e-6)


def test_dask_reads_dates_as_pandas_does():
    frame = pd.DataFrame({"a": X[:, 0], "when": DATES})
    lazy = dd.from_pandas(frame, npartitions=3)
    model = randnet.dask.fit(regressor(20), lazy, Y)
    assert_allclose(randnet.dask.predict(model, lazy).compute(), predictions(frame), atol=1e-6)


def test_a_model_from_before_times_had_one_unit_reads_them_as_it_did():
    frame = pl.DataFrame({"a": X[:, 0], "when": DATES.astype("M8[ms]")})
    ticks = frame.with_columns(pl.col("when").to_physical())
    model = regressor(20).fit(ticks, Y)
    del model._time_columns
    assert_array_equal(model.predict(frame), model.predict(ticks))


def test_any_byte_order(tmp_path):
    savemat(tmp_path / "data.mat", {"X": X, "y": Y[:, None]})
    held = loadmat(tmp_path / "data.mat")
    assert_array_equal(predictions(held["X"], held["y"])[:, 0], predictions(X))
    assert_array_equal(predictions(X.astype(">f8"), Y.astype(">f8")), predictions(X))


@pytest.mark.parametrize(
    "column",
    [
        lambda y: pd.Series(y, dtype="Int64"),
        pl.Series,
        lambda y: pa.chunked_array([y]),
        lambda y: pd.Series(y, dtype="Int64").astype("category"),
    ],
    ids=["pandas", "polars", "pyarrow", "category"],
)
def test_large_integer_labels_stay_exact(column):
    labels = 2**60 + (Y > 0) + (Y > 1).astype(int)
    assert ELMClassifier(20).fit(X, column(labels)).classes_.tolist() == [
        2**60 + k for k in range(3)
    ]


@pytest.mark.parametrize("column", [np.asarray, pd.Series, pl.Series, pd.DataFrame])
def test_a_missing_duration_is_no_target(column):
    waits = (3600 * Y).astype("m8[ms]")
    assert_array_equal(np.ravel(predictions(X, column(waits))), predictions(X, waits.astype(int)))
    waits[3] = np.timedelta64("NaT", "ms")
    with pytest.raises(ValueError, match="missing"):
        predictions(X, column(waits))


def test_a_category_of_numbers_is_read_as_numbers_with_a_warning():
    frame = pd.DataFrame({"a": X[:, 0], "zip": (3 * X[:, 1]).astype(int)})
    with pytest.warns(UserWarning, match=r"categorical columns \['zip'\]"):
        found = predictions(frame.astype({"zip": "category"}))
    assert_array_equal(found, predictions(frame))


@pytest.mark.parametrize("lazy", [dd.from_pandas, lambda frame: pl.from_pandas(frame).lazy()])
def test_a_lazy_frame_is_sent_to_the_right_function(lazy):
    with pytest.raises(ValueError, match=r"Collect it.*randnet\.dask\.fit"):
        predictions(lazy(pd.DataFrame(X, columns=list("abcd"))))


def test_invalid_parameters_beside_a_layer():
    with pytest.raises(ValueError, match="activation must be"):
        regressor(layer=RandomLayer(5).fit(X), activation="step").fit(X, Y)


def test_periods_and_bins_keep_their_meaning_in_pyarrow(rng):
    x = rng.random(200)
    months = pd.period_range("2020-01", periods=200, freq="M")
    table = pd.DataFrame({"month": months, "bin": pd.qcut(x, 5)})
    model = randnet.ELMRegressor(30, layer="table", random_state=0).fit(
        table, x + np.arange(200) / 100
    )
    np.testing.assert_array_equal(model.predict(pa.table(table)), model.predict(table))
