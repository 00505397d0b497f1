import datetime

import dateutil.tz
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from forecasting.problems import model
from optional import optional

pl = optional("polars")


def table_at(times):
    return pd.DataFrame({"unique_id": 7, "ds": times, "y": np.arange(len(times)) % 3})


def require_arrow_zones():
    try:
        pc.local_timestamp(pa.array([0], pa.timestamp("s", "UTC")))
    except pa.ArrowInvalid:
        pytest.skip("pyarrow finds no database of time zones, as under Wine")


def next_times(table, **parameters):
    return model(horizon=9, **parameters).fit(table).predict(table)["ds"]


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
@pytest.mark.parametrize(
    "step", ["15min", "h", "D", "B", "W-WED", "4W", "MS", "ME", "BME", "BMS", "QS-FEB", "QE", "YE"]
)
def test_times_carry_on(step, zone, library):
    """The clocks change within the last nine of the short steps."""
    if zone and library == "pyarrow":
        require_arrow_zones()
    times = pd.date_range(
        end="2024-03-31 03:00" if step in ("15min", "h") else "2024-04-03",
        periods=39,
        freq=step,
        tz=zone,
    )
    table = table_at(times[:30]).drop(index=[4, 11, 12]).sample(frac=1, random_state=0)
    given = {"polars": pl.from_pandas, "pyarrow": pa.Table.from_pandas}.get(library, pd.DataFrame)
    found = next_times(given(table.reset_index(drop=True)))
    found = found if library == "pandas" else found.to_pandas()
    assert (list(found), found.dtype) == (list(times[30:]), times.dtype)


@pytest.mark.parametrize(
    "times",
    [
        pd.date_range("2023-09-01", periods=40, freq="C", normalize=True).tz_localize("Asia/Tokyo"),
        pd.bdate_range("2024-01-01", periods=40, freq="C", weekmask="Mon Tue Wed Thu Fri Sat"),
        pd.date_range("2024-03-27", periods=40, freq="6h").tz_localize("Europe/Berlin"),
        pd.date_range("2024-10-26", periods=40, freq="h", tz="Europe/Berlin"),
        pd.date_range("2024-10-01 09:30", periods=40, tz="America/New_York"),
        pd.DatetimeIndex([pd.Timestamp("2021-07-30") + pd.DateOffset(months=k) for k in range(40)]),
        pd.Index(range(1900, 2100, 5)),
    ],
)
def test_other_calendars(times):
    assert list(next_times(table_at(times[:-9]))) == list(times[-9:])


@pytest.mark.parametrize(
    "spell",
    [
        lambda times: times.strftime("%Y-%m-%d"),
        lambda times: times.strftime("%Y-%m"),
        lambda times: times.date,
        lambda times: times.to_period("M"),
        lambda times: times.as_unit("s"),
        pd.Categorical,
    ],
)
def test_dates_as_people_hold_them(spell):
    times = pd.date_range("2020", periods=39, freq="MS")
    assert list(next_times(table_at(spell(times[:30])))) == list(times[30:])


@pytest.mark.parametrize("step", ["D", "h"])
@pytest.mark.parametrize(
    ("zone", "dtype"),
    [
        (dateutil.tz.gettz("America/New_York"), None),
        (dateutil.tz.tzoffset(None, -5400), None),
        (dateutil.tz.UTC, None),
        ("Etc/GMT+5", None),
        ("America/New_York", object),
        ("America/New_York", "category"),
        ("America/New_York", pd.ArrowDtype(pa.timestamp("us", "America/New_York"))),
    ],
)
def test_any_zone_is_kept(zone, dtype, step):
    times = pd.date_range(end="2024-11-03 06:00", periods=39, freq=step, tz=zone)
    found = next_times(table_at(pd.Series(times[:30], dtype=dtype)))
    assert [time.isoformat() for time in found] == [time.isoformat() for time in times[30:]]


@pytest.mark.parametrize("other", ["UTC", "Europe/Berlin"])
def test_several_zones_in_a_column_are_refused(other):
    times = pd.date_range("2024-10-01", periods=39, freq="h", tz="UTC")
    table = table_at([*times[:15].tz_convert("Asia/Tokyo"), *times[15:30].tz_convert(other)])
    with pytest.raises(ValueError, match=r"'ds' need one type, with one time zone.*utc=True"):
        next_times(table)
    assert list(next_times(table.assign(ds=pd.to_datetime(table.ds, utc=True)))) == list(times[30:])


def test_types_stay():
    table = pl.from_pandas(table_at(pd.date_range("2024", periods=30)))
    assert next_times(table.with_columns(pl.col("ds").cast(pl.Date))).dtype == pl.Date


@pytest.mark.parametrize(
    ("step", "days"), [("D", 1), ("2D", 2), (datetime.timedelta(4), 4), (np.timedelta64(2, "D"), 2)]
)
def test_a_given_step(step, days):
    times = pd.Timestamp("2024") + pd.to_timedelta(
        np.append(np.arange(0, 90, 8), [92, 93])[: 13 + (days == 1)], "D"
    )
    times = times.append(times[-1:] + pd.Timedelta(days=days))
    assert next_times(table_at(times), step=step)[0] == times[-1] + pd.Timedelta(days=days)


DAYS = pd.date_range("2024", periods=60)


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (DAYS.append(DAYS[5:6]), "Series 7 has the time 2024-01-06 more than once"),
        (DAYS.append(DAYS[5:6] + pd.Timedelta(minutes=1)), "2024-01-06T00:01, which is between"),
        (DAYS.insert(3, pd.NaT), "missing times"),
        (DAYS.strftime("%d/%m/%Y"), "Parse them first"),
        (np.arange(60) / 4, "dates or whole numbers"),
        (np.append(np.arange(60), 10**15), "stray one"),
        (DAYS[:1], "Set step="),
    ],
)
def test_refusals(times, message):
    with pytest.raises(ValueError, match=message):
        model().fit(table_at(times))


def test_a_history_must_have_the_steps_of_the_fit():
    found = model().fit(table_at(DAYS))
    for times, message in [(DAYS[::2], "one step apart"), (np.arange(9), "whole numbers")]:
        with pytest.raises(ValueError, match=message):
            found.predict(table_at(times))
