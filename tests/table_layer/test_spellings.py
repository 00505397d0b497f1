"""A column that a person can read gives the result of its clean form, or else is named."""

import io
import json
import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_selection import SelectFromModel

import randnet.dask
from export.runtimes import run_onnx
from randnet import ELMRegressor, TableLayer, to_c, to_onnx
from randnet._data import inference
from randnet._data.cells import read_cells, table_of
from storage.helpers import reloaded
from table_layer.problems import regressor

RNG = np.random.default_rng(0)
AMOUNTS, CODES = RNG.uniform(-3000, 9000, 600).round(2), RNG.integers(4, size=600)
TIMES = pd.Series(
    pd.Timestamp("2023-01-01") + pd.to_timedelta(RNG.integers(10**6, size=600), "min")
)
WORDS = pd.Series(np.array(["Yes", "No", "Not sure", "Never"])[CODES])
NOISE = RNG.normal(size=600)
seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)


def table(column):
    return pd.DataFrame({"given": column, "x": NOISE[: len(column)]})


def cells(column, readings=None):
    return read_cells(table_of(table(column)), readings).cell_columns[0]


def european(text):
    return text.translate(str.maketrans(",.", ".,"))


NUMBER_FORMS = {
    "plain": "{:.2f}".format,
    "thousands": "{:,.2f}".format,
    "dollars": "${:,.2f}".format,
    "sign first": lambda v: f"{'-' * bool(v < 0)}\N{POUND SIGN}{abs(v):,.2f}",
    "accounts": lambda v: f"(${-v:,.2f})" if v < 0 else f" ${v:,.2f} ",
    "sign last": lambda v: f"{abs(v):.2f}{'-' * bool(v < 0)}",
    "code": "USD {:,.2f}".format,
    "percent": "{:.2f}%".format,
    "unit": "{:.2f} km/h".format,
    "comma": lambda v: european(f"{v:.2f}"),
    "euros": lambda v: european(f"{v:,.2f}") + "\N{NO-BREAK SPACE}\N{EURO SIGN}",
    "french": lambda v: european(f"{v:,.2f}").replace(".", "\N{NARROW NO-BREAK SPACE}"),
    "swiss": lambda v: f"{v:,.2f}".replace(",", "\N{RIGHT SINGLE QUOTATION MARK}"),
    "minus": lambda v: f"{v:.2f}".replace("-", "\N{MINUS SIGN}"),
    "exponent": lambda v: european(f"{v:.8E}"),
}
DATE_FORMS = [
    *("%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%d.%m.%y", "%m/%d/%y", "%d-%m-%Y", "%Y/%m/%d"),
    *("%d %b %Y", "%d-%b-%y", "%d%b%Y", "%B %d, %Y", "%A, %d %B %Y", "%d/%m/%Y %H:%M"),
    *("%m/%d/%Y %I:%M:%S %p", "%Y-%m-%dT%H:%M:%S+0000", "%Y-%m-%d %H:%M:%S.%f UTC"),
]


@pytest.mark.parametrize("form", NUMBER_FORMS)
def test_numbers_give_the_model_of_the_clean_column(form, tmp_path):
    X = table([NUMBER_FORMS[form](v) for v in AMOUNTS])
    model = reloaded(regressor().fit(X, AMOUNTS), tmp_path)
    clean = regressor().fit(table(AMOUNTS), AMOUNTS).predict(table(AMOUNTS))
    assert_array_equal(model.predict(X), clean)
    assert_array_equal(model.predict(table(AMOUNTS)), clean)


@pytest.mark.parametrize("form", DATE_FORMS)
def test_dates_give_the_model_of_the_clean_column(form, tmp_path):
    times, y = TIMES if "%M" in form else TIMES.dt.floor("D"), TIMES.dt.day_of_week > 4
    X = table(times.dt.strftime(form))
    model = reloaded(regressor().fit(X, y), tmp_path)
    assert_array_equal(model.predict(X), regressor().fit(table(times), y).predict(table(times)))


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["12,34,567.5", "1,000"], [1234567.5, 1000]),
        (["1.234", "0,5"], [1234, 0.5]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["1.5", "?", " N/A", "#DIV/0!", "-", None], [1.5, *[np.nan] * 5]),
        (["$1.5M", "$350k", "$12"], [1.5e6, 350_000, 12]),
        (["~850 sq ft", "1_200 sq ft"], [850, 1200]),
        (["1970年1月2日", "1970년 1월 3일"], [86_400, 172_800]),
        (["TRUE", "false", None], [1, 0, np.nan]),
        (["13:45", "1:45:30 PM", "2 days 01:00:00"], [49_500, 49_530, 176_400]),
        (["1970-02", "Mar 1970"], [31 * 86_400, 59 * 86_400]),
        (["1970-01-01 02:00 +01", "1970-01-01T00:00-0130"], [3600, 5400]),
    ],
)
def test_other_spellings(texts, values):
    assert_array_equal(cells(texts), values)


@pytest.mark.parametrize(
    "texts", [["1.2.30", "1.2.31"], ["12A", "13B", "14C"], ["3 kg", "500 g", "2 lb"], ["A1", "A2"]]
)
def test_what_only_looks_like_a_number_is_a_level(texts):
    assert TableLayer().fit(table(texts * 9), NOISE[: 9 * len(texts)]).columns_["given"] == (
        f"levels ({len(texts)})"
    )


@seeded
@given(st.lists(st.integers(-(10**11), 10**11), min_size=1), st.sampled_from([*NUMBER_FORMS][:-1]))
def test_any_amounts_in_any_spelling(cents, form):
    values = np.array(cents) / 100
    assert_array_equal(cells([NUMBER_FORMS[form](v) for v in values]), values)


@seeded
@given(st.lists(st.integers(0, 20_000), min_size=1), st.sampled_from(DATE_FORMS))
def test_any_dates_in_any_spelling(days, form):
    times = pd.Series(pd.to_datetime([12, *days], unit="D"))  # the 13th tells the order
    assert_array_equal(cells(times.dt.strftime(form)), cells(times))


MESSY = ["1,5", "1.5", "1,234", "$3", "?", "x", "X", " x", "01", "1", "2/3/2020", "13/3/2020", None]


@seeded
@given(st.lists(st.sampled_from(MESSY), min_size=2, max_size=60))
def test_a_row_does_not_depend_on_the_rows_beside_it(texts):
    with warnings.catch_warnings(action="ignore"):
        whole = read_cells(table_of(table(texts)))
        alone = [cells([text], whole.readings)[0] for text in texts]
    assert_array_equal(alone, whole.cell_columns[0])


@pytest.mark.parametrize(
    ("options", "amount", "date"),
    [
        ({}, "dollars", "%m/%d/%Y"),
        ({"sep": ";"}, "euros", "%d.%m.%Y"),
        ({"sep": "\t"}, "accounts", "%d-%b-%y"),
    ],
)
def test_a_csv_as_a_spreadsheet_saves_it(options, amount, date):
    clean = pd.DataFrame({"answer": WORDS, "day": TIMES.dt.floor("D"), "amount": AMOUNTS})
    y = CODES + AMOUNTS / 3000
    saved = clean.assign(
        answer=" " + WORDS.str.upper(),
        day=clean.day.dt.strftime(date),
        amount=[NUMBER_FORMS[amount](v) for v in AMOUNTS],
    ).to_csv(index=False, lineterminator="\r\n", **options)
    read = pd.read_csv(io.StringIO(saved), **options)
    wanted = regressor().fit(clean, y)
    assert_array_equal(regressor().fit(read, y).predict(read), wanted.predict(clean))
    if "%b" in date:
        assert_array_equal(wanted.predict(read), wanted.predict(clean))


@pytest.mark.parametrize(
    ("texts", "message", "first"),
    [
        (["1/2/2020", "3/4/2021"], "read with the month first", 1_577_923_200),
        (["01.02.2020", "03.04.2021"], "read with the day first", 1_580_515_200),
        (["1,234", "2,345"], "read with the decimal point", 1234),
        (["13/1/50", "14/1/51"], "2040 to 2068", 2_525_644_800),
        (["2020-01-02T00:00Z", "2020-01-02"], "only some have a zone", 1_577_923_200),
        (["1.5k", "2.5k", "300"], "only some have the unit 'k'", 1.5),
        (["1.5", "2.5", "3.5", "see note"], "'see note' count as missing", 1.5),
    ],
)
def test_a_guess_is_told(texts, message, first):
    with pytest.warns(UserWarning, match=f"Column 'given' of X .*{message}"):
        assert cells(texts)[0] == first


@pytest.mark.parametrize(
    ("fitted", "later", "message"),
    [
        (["2020-01-02"], "1/2/2020", "nothing in fit told which"),
        ([1.5], "1,234", "nothing in fit told which"),
        (["1/13/2020"], "13/1/2020", r"held dates \(month first\) in fit"),
        (["3 kg"], "3 lb", r"held numbers \(in kg\) in fit"),
        ([0.125], "12.5%", "cannot read '12.5%'"),
        (["2020-01-02T00:00+09:00"], "2020-01-02 00:00", "without a zone"),
        (["2020-01-02 00:00"], "2020-01-02T00:00+09:00", "had none in fit"),
    ],
)
def test_what_the_fit_cannot_settle_is_refused(fitted, later, message):
    with pytest.raises(ValueError, match=f"Column 'given' of X .*{message}"):
        cells([later], read_cells(table_of(table(fitted))).readings)


def test_what_is_respelled_without_doubt_is_read():
    for fitted, later in [("2024-12-31", "12/31/2024"), (1234.5, "$1,234.50"), ("1,5", "1.5")]:
        readings = read_cells(table_of(table([fitted]))).readings
        assert cells([later], readings) == cells([fitted])


@pytest.mark.parametrize("model", [regressor(), ELMRegressor(20, random_state=0)], ids=str)
def test_a_zone_cannot_come_or_go(model, tmp_path):
    local = TIMES.dt.tz_localize("Asia/Tokyo")
    wanted = model.fit(table(local), NOISE).predict(table(local))
    model = reloaded(model, tmp_path)
    with pytest.raises(ValueError, match=r"'given' of X has times without a zone.*tz_localize"):
        model.predict(table(TIMES))
    assert_array_equal(model.predict(table(local.dt.tz_convert("UTC"))), wanted)
    model.fit(table(TIMES), NOISE)
    with pytest.raises(ValueError, match="'given' of X has times in a zone"):
        model.predict(table(local))
    with pytest.warns(UserWarning, match="taken to be UTC"):
        found = model.predict(table(TIMES.dt.tz_localize("UTC")))
    assert_array_equal(found, model.predict(table(local.dt.tz_localize(None))))


def test_levels_match_in_any_case_and_spacing():
    model = regressor().fit(table(WORDS), CODES)
    for later in (" " + WORDS, WORDS.str.lower(), WORDS.str.replace(" ", "\N{NO-BREAK SPACE}")):
        assert_array_equal(model.predict(table(later)), model.predict(table(WORDS)))


@pytest.mark.parametrize(
    "levels", [["3.1", "3.10", "3.2", "3.20"], ["01", "001", "02", "002"], ["aa", "Aa", "b", "c"]]
)
def test_levels_that_differ_in_fit_stay_apart(levels, tmp_path):
    X, y = table(pd.Categorical.from_codes(CODES, levels)), CODES % 2
    model = reloaded(regressor().fit(X, y), tmp_path)
    assert model.score(X, y) > 0.99
    with pytest.warns(UserWarning, match="'given' of X has levels such as .* kept apart"):
        assert regressor().fit(X.astype({"given": str}), y).score(X, y) > 0.99
    found = run_onnx(to_onnx(model), X[["x"]].to_numpy(), text=X[["given"]].to_numpy(object))
    assert_allclose(found["predict"], model.predict(X), atol=1e-9)


def test_case_counts_among_more_codes_than_are_tallied(monkeypatch):
    monkeypatch.setattr(inference, "_MOST_TALLIED", 8)
    codes = [f"{case}{number}" for number in range(50) for case in "aA"]
    assert len(set(cells(pd.Categorical(codes)))) == 100


@pytest.mark.parametrize(
    "hold",
    [np.asarray, pd.Categorical, lambda v: v.astype(str), lambda v: pd.array([*v[1:], None])],
)
def test_large_integer_codes_stay_apart(hold):
    assert len(set(cells(hold(2**60 + CODES))[:-1])) == 4


def test_bounds_are_told_apart_from_each_other_and_from_gaps():
    v = AMOUNTS / 1000
    texts = ["?", *("<-1" if x < -1 else "> 7" if x > 7 else f"{x:.2f}" for x in v[1:])]
    found = cells(texts)
    assert np.isnan(found[0])
    assert np.nanmin(found) < -1
    assert np.nanmax(found) > 7
    assert_allclose(found[1:], v[1:].clip(-1, 7), atol=0.0051)


def test_bins_are_the_same_beside_a_missing_cell():
    bins = [-4000, 0, 2000, 5000, 9000]
    model = regressor().fit(table(pd.cut(AMOUNTS, bins)), AMOUNTS)
    holed = pd.cut(np.append(AMOUNTS[:-1], np.nan), bins)
    wanted = model.predict(table(pd.cut(AMOUNTS, bins)))[:-1]
    for column in (holed, np.asarray(holed)):
        assert_array_equal(model.predict(table(column))[:-1], wanted)


def test_a_batch_of_new_levels_is_told_of_unless_many_were_rare():
    with pytest.warns(UserWarning, match="Nearly all levels in column 'given' of X are new"):
        regressor().fit(table(WORDS), CODES).predict(table(WORDS + "!"))
    rare = pd.Series([f"k{number // 2 if number < 300 else number}" for number in range(600)])
    regressor().fit(table(rare), CODES).predict(table(rare + "!"))


def test_sentences_are_named_and_ids_are_not():
    with pytest.warns(UserWarning, match="Column 'given' of X is of little or no use"):
        regressor().fit(table([f"order {k} was great" for k in range(600)]), CODES)
    regressor().fit(table([f"C-{k:05d}" for k in range(600)]), CODES)


@pytest.mark.parametrize(
    ("first", "later", "message"),
    [
        (np.full(600, np.nan), AMOUNTS, "was empty or constant"),
        (np.full(600, None), WORDS, "was empty or constant"),
        (np.where(CODES < 2, "a", "b"), WORDS, "has common levels that"),
    ],
)
def test_a_stream_that_outgrows_a_column_is_told_and_the_advice_works(first, later, message):
    model = regressor().partial_fit(table(first), NOISE)
    with pytest.warns(UserWarning, match=f"Column 'given' of X {message}"):
        model.partial_fit(table(later), CODES)
    y = AMOUNTS if later is AMOUNTS else CODES
    layer = TableLayer(150, random_state=0).fit(pd.concat([table(first), table(later)]), [*y, *y])
    assert ELMRegressor(layer=layer).partial_fit(table(later), y).score(table(later), y) > 0.95


def test_a_stream_and_a_given_layer_keep_the_first_reading():
    days = pd.Series(pd.date_range("2020-01-01", periods=600))
    early = days[days.dt.day <= 12].reset_index(drop=True)
    layer = TableLayer(99, random_state=0).fit(table(days.dt.strftime("%d/%m/%Y")), NOISE)
    X, y = table(early.dt.strftime("%d/%m/%Y")), early.dt.month
    wanted = ELMRegressor(layer=layer).fit(table(early), y).predict(table(days))
    assert_array_equal(ELMRegressor(layer=layer).fit(X, y).predict(table(days)), wanted)
    streamed = ELMRegressor(layer=layer).partial_fit(X[:99], y[:99]).partial_fit(X[99:], y[99:])
    assert_allclose(streamed.predict(table(days)), wanted, atol=1e-4)


def test_dask_decides_from_all_partitions():
    days = pd.Series(pd.date_range("2020-01-01", periods=600))
    days = days.sort_values(key=lambda dates: dates.dt.day, ignore_index=True)
    frame = table(days.dt.strftime("%d/%m/%Y")).assign(y=days.dt.month)
    lazy, X = dd.from_pandas(frame, npartitions=4), frame[["given", "x"]]
    model = randnet.dask.fit(regressor(), lazy[["given", "x"]], lazy.y)
    found = randnet.dask.predict(model, lazy[["given", "x"]]).compute()
    assert_allclose(found, regressor().fit(X, frame.y).predict(X), atol=1e-6)


def test_columns_tells_how_each_was_read(tmp_path):
    X = pd.DataFrame(
        {
            "price": [NUMBER_FORMS["euros"](v) for v in AMOUNTS],
            "day": TIMES.dt.strftime("%d/%m/%Y"),
            "answer": WORDS,
            "id": [f"C{k}" for k in range(600)],
            "shop": "Leeds",
            "notes": None,
        }
    )
    assert str(reloaded(regressor().fit(X, CODES), tmp_path).layer_.columns_).splitlines() == [
        "Column  Read as",
        "price   numbers (decimal comma, in \N{EURO SIGN})",
        "day     dates (day first)",
        "answer  levels (4)",
        "id      not used: IDs",
        "shop    not used: constant",
        "notes   not used: empty",
    ]


def test_exports_name_the_columns_that_they_need_parsed():
    terms = np.array([" 36 months", " 60 months"])[CODES % 2]
    X = table([f"${v:,.2f}" for v in AMOUNTS]).assign(term=terms, code=CODES.astype(str))
    model = regressor().fit(X, AMOUNTS / 3000 + CODES)
    with pytest.warns(UserWarning, match=r"columns \['given'\] were read from texts"):
        to_c(model)
    with pytest.warns(UserWarning, match=r"columns \['given'\] were read from texts"):
        converted = to_onnx(model)
    metadata = {entry.key: json.loads(entry.value) for entry in converted.metadata_props}
    assert (metadata["parsed_columns"], metadata["text_columns"]) == ([0], [2, 3])
    numbers, texts = np.column_stack([AMOUNTS, NOISE]), X[["term", "code"]].to_numpy(object)
    assert_allclose(
        run_onnx(converted, numbers, text=texts)["predict"], model.predict(X), atol=1e-9
    )


def test_columns_of_text_can_be_selected_by_their_importance():
    selector = SelectFromModel(regressor()).fit(table(WORDS), CODES)
    assert selector.get_feature_names_out().tolist() == ["given"]


def test_an_iso_date_far_in_the_future_is_a_date_wherever_it_stands():
    days = [*np.arange("2020-01", "2020-03", dtype="M8[D]").astype(str), "9999-12-31"]
    for texts in (days, days[::-1]):
        assert_array_equal(cells(texts), np.array(texts, "M8[s]").astype(float))
