"""A table means the same however it is held, or else the error names the column."""

import datetime
import decimal
import enum
import io
import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

from optional import optional
from randnet import ELMRegressor, SparseELMClassifier, TableLayer
from randnet._data import cells
from randnet._data.columns import Kinds
from randnet._data.readings import plain_cells
from table_layer.problems import fitted, mixed, regressor

pl = optional("polars")


def read_cells(X):
    return cells.read_cells(cells.table_of(X))


def cells_of_texts(texts):
    return plain_cells(texts)[0]


TEXT = ["colour", "town", "id"]
HOLDERS = {
    "polars": pl.from_pandas,
    "polars categories": lambda t: pl.from_pandas(t).cast(dict.fromkeys(TEXT, pl.Categorical)),
    "pyarrow": pa.table,
    "pyarrow dictionaries": lambda t: pa.table(t.astype(dict.fromkeys(TEXT, "category"))),
    "categories": lambda t: t.astype(dict.fromkeys(TEXT, "category")),
    "nullable": lambda t: t.convert_dtypes(),
    "arrow-backed": lambda t: t.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda t: t.astype(object),
    "object array": lambda t: t.to_numpy(dtype=object),
    "lists": lambda t: t.to_numpy(dtype=object).tolist(),
    "dicts": lambda t: t.to_dict("records"),
    "dict of lists": lambda t: t.to_dict("list"),
    "record batch": lambda t: pa.record_batch(t),
    "string views": lambda t: pa.table(
        {n: pa.array(t[n]).cast(pa.string_view()) if n in TEXT else t[n] for n in t}
    ),
    "categorical dates": lambda t: t.astype({"when": "category", "visits": "category"}),
    "records": lambda t: t.to_records(index=False),
    "unparsed": lambda t: pd.read_csv(io.StringIO(t.to_csv(index=False)), dtype=str),
    "nanoseconds": lambda t: t.astype({"when": "M8[ns]"}),
    "time zone": lambda t: t.assign(when=t.when.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
    "index": lambda t: t.set_axis(np.arange(len(t))[::-1]),
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_every_holder_gives_the_same_cells(holder):
    table = mixed(300)[0]
    np.testing.assert_array_equal(read_cells(HOLDERS[holder](table))[:], read_cells(table)[:])


@pytest.mark.parametrize(
    "holder", ["polars", "pyarrow dictionaries", "object array", "nullable", "dicts", "unparsed"]
)
def test_every_holder_gives_the_same_model(holder):
    (table, y), new = mixed(), mixed(50, seed=1)[0]
    model = regressor().fit(HOLDERS[holder](table), y)
    np.testing.assert_array_equal(model.predict(HOLDERS[holder](new)), fitted().predict(new))


def test_dicts_are_matched_by_their_keys():
    table = mixed(3)[0].assign(size=None)
    rows = [dict(reversed(row.items())) for row in table.to_dict("records")]
    wanted = fitted().predict(table)
    del rows[0]["size"]
    np.testing.assert_array_equal(fitted().predict(rows), wanted)
    np.testing.assert_allclose(fitted().predict(rows[1]), wanted[1:2])
    with pytest.warns(UserWarning, match=r"No row of X has the keys \['size'\]"):
        np.testing.assert_allclose(fitted().predict(rows[0]), wanted[:1])
    with pytest.raises(ValueError, match=r"keys \['Size'\], which were no .* lacks \['size'\]"):
        fitted().predict(rows[0] | {"Size": 1})
    with pytest.raises(ValueError, match="had no names in fit"):
        regressor().fit([[1], [2], [3]], [1, 2, 3]).predict({"a": 1})


def test_a_dictionary_of_nothing_but_nulls():
    table = mixed(1)[0].assign(colour=None)
    nulls = pa.array([None], pa.string()).dictionary_encode()
    assert fitted().predict(pa.table(table).set_column(0, "colour", nulls)) == fitted().predict(
        table
    )


def test_the_order_of_rows_does_not_matter():
    table, y = mixed()
    found = regressor().fit(table[::-1], y[::-1]).predict(table)
    np.testing.assert_allclose(found, fitted().predict(table), atol=1e-6)


@pytest.mark.parametrize(
    "hold",
    [
        lambda X: X.astype(">f8"),
        lambda X: X.astype(np.float16),
        lambda X: X.astype(np.longdouble),
        np.asfortranarray,
        lambda X: X.astype(str),
        lambda X: np.ma.masked_equal(np.nan_to_num(X, nan=99), 99),
    ],
)
def test_arrays_of_any_type(hold):
    X = np.array([[1, 2.5], [np.nan, -4], [0, 8]])
    np.testing.assert_array_equal(read_cells(hold(X))[:], read_cells(X)[:])


class Colour(enum.Enum):
    RED = "red"


DAY = 19_724 * 86_400


@pytest.mark.parametrize(
    ("value", "same", "kind"),
    [
        (decimal.Decimal("1.5"), 1.5, Kinds.NUMBERS),
        (np.float32(2), 2, Kinds.NUMBERS),
        (np.True_, 1, Kinds.NUMBERS),
        (" +1e3 ", 1000, Kinds.NUMBERS | Kinds.STRINGS),
        ("FALSE", 0, Kinds.NUMBERS | Kinds.STRINGS),
        (datetime.date(2024, 1, 2), DAY, Kinds.DATES),
        (pd.Period("2024-01-02"), DAY, Kinds.DATES),
        (pd.Timestamp("2024-01-02 09:00", tz="Asia/Tokyo"), DAY, Kinds.DATES),
        ("2024-01-02T01:30:00.25+01:30", DAY + 0.25, Kinds.DATES | Kinds.STRINGS),
        (datetime.timedelta(minutes=2), 120, Kinds.DURATIONS),
        (datetime.time(1, 1), 3660, Kinds.DURATIONS),
        (Colour.RED, "red", Kinds.TEXTS | Kinds.STRINGS),
        (pd.Interval(0, 1), "(0, 1]", Kinds.TEXTS | Kinds.STRINGS),
        (uuid.UUID(int=1), str(uuid.UUID(int=1)), Kinds.TEXTS | Kinds.STRINGS),
        *((gap, np.nan, 0) for gap in (None, pd.NA, pd.NaT, "", "NaN", decimal.Decimal("nan"))),
    ],
)
def test_objects(value, same, kind):
    found = read_cells([[value]])
    assert (found[:], found.kinds[0]) == (read_cells([[same]])[:], kind)


def test_texts_keep_the_numbers_that_saved_models_hold():
    assert cells_of_texts(["red"])[0].hex() == "0x1.bbd282049804ap+300"
    texts = ["2024-02-30", "inf", "12345678901234567890", "12345678901234567891", "1,5", "Red"]
    assert len(set(cells_of_texts(texts))) == len(texts)
    assert cells_of_texts(texts).min() >= 2.0**300


@pytest.mark.parametrize("hold", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("values", [[[1], [2]], [b"a", b"b"], [{"a": 1}, {"a": 2}]])
def test_a_column_that_cannot_be_used_is_named(hold, values):
    with pytest.raises(ValueError, match="Column 'odd one' of X holds values of type"):
        regressor().fit(hold({"fine": [1, 2], "odd one": values}), [1, 2])


@pytest.mark.parametrize("value", [1j, object(), "\ud800", 10**400])
def test_a_cell_that_cannot_be_used_leaves_the_model_as_it_was(value):
    model = regressor().fit([[1, "a"], [2, "b"], [3, "a"]], [1, 2, 3])
    before = model.predict([[2, "a"]])
    with pytest.raises(ValueError, match="Column 1 of X holds"):
        model.fit([[1, "a"], [2, value]], [1, 2])
    assert model.predict([[2, "a"]]) == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"size": "big"}, "'size' of X holds texts, but held numbers"),
        ({"colour": 1}, "'colour' of X holds numbers, but held texts"),
        ({"when": 1_700_000_000_000}, "'when' of X holds numbers, but held dates"),
        ({"when": "01/02/2024"}, "'when' of X holds '01/02/2024', which can be read with"),
    ],
)
def test_a_column_that_changes_its_meaning_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        fitted().predict(mixed(5)[0].assign(**change))


def test_an_empty_column_may_have_any_type():
    table = mixed(5)[0]
    wanted = fitted().predict(table.assign(colour=None, size=None, when=None))
    found = fitted().predict(table.assign(colour=np.nan, size=pd.NaT, when=np.nan))
    np.testing.assert_array_equal(found, wanted)


def test_other_columns_are_refused():
    table = mixed(5)[0]
    with pytest.raises(ValueError, match="same order"):
        fitted().predict(table.iloc[:, ::-1])
    with pytest.raises(ValueError, match="yet now missing:\n- town"):
        fitted().predict(table.drop(columns="town"))
    with pytest.raises(ValueError, match="0 sample"):
        fitted().predict(table[:0])
    with pytest.raises(TypeError, match="sparse"):
        regressor().fit(sparse.eye_array(5, format="csr"), np.arange(5))


@pytest.mark.parametrize(
    "X",
    [
        pd.DataFrame({"a": ["x", "y"]}),
        lambda: pl.DataFrame({"a": [1, None]}),
        np.array([["x"], ["y"]]),
        np.array([["x"], ["y"]], dtype=object),
        [["x"], ["y"]],
        np.array([[1], [np.nan]]),
    ],
)
def test_the_plain_layer_refuses_and_names_the_table_layer(X):
    with pytest.raises(ValueError, match='layer="table"'):
        ELMRegressor().fit(X() if callable(X) else X, [1, 2])


def test_a_refit_reads_x_as_its_new_layer_does():
    X, y = np.arange(20.0)[:, None], np.arange(20.0)
    model = regressor().fit(X, y).set_params(layer=None).fit(X, y)
    with pytest.raises(ValueError, match="NaN"):
        model.predict([[np.nan]])
    assert np.isfinite(model.set_params(layer="table").fit(X, y).predict([[np.nan]]))


def test_parameters():
    X, y = np.arange(20.0)[:, None], np.arange(20) % 2
    with pytest.warns(UserWarning, match="activation has no effect beside layer='table'"):
        assert regressor(n_hidden=7, activation="relu").fit(X, X[:, 0]).n_hidden_ == 7
    with pytest.raises(ValueError, match="layer must be None, 'table', 'series', 'image', a layer"):
        regressor(layer="tables").fit(X, y)
    with pytest.raises(ValueError, match="n_hidden must be"):
        TableLayer(0).fit(X, y)
    with pytest.raises(ValueError, match="use ELMClassifier"):
        SparseELMClassifier(layer="table").fit(X, y)
