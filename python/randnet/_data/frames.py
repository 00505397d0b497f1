"""What is particular to pandas, polars and pyarrow. Other packages' tables go through narwhals."""

import datetime
import sys
from contextlib import suppress
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

Frame = nw.DataFrame[Any]

LARGEST_EXACT = 2**53  # float64 merges whole numbers beyond it
UTC, ZONED = "UTC", "zoned"  # what a time's zone may be; "" is none


def _is_arrow(given: Any, kind: str) -> bool:
    return isinstance(given, getattr(sys.modules.get("pyarrow"), kind, ()))


def as_frame(table: Any) -> Frame | None:
    """None for anything that is no table, and for one whose columns share a name."""
    if isinstance(table, np.ndarray | list | tuple | dict):
        return None
    if _is_arrow(table, "RecordBatch"):
        table = sys.modules["pyarrow"].table(table)
    # Dask's frames are asked first, since narwhals reads them only through a plugin.
    is_dask = hasattr(type(table), "__dask_graph__")
    with suppress(nw.exceptions.DuplicateError):
        found = table if is_dask else nw.from_native(table, pass_through=True)
        if isinstance(found, nw.LazyFrame) or (is_dask and hasattr(type(table), "merge")):
            raise ValueError(
                f"This {type(table).__name__} is lazy. Collect it first; or for a Dask DataFrame, "
                "use randnet.dask.fit and randnet.dask.predict."
            )
        if isinstance(found, nw.DataFrame):
            return found
    return None


def native_columns(frame: Frame) -> list[Any]:
    if frame.implementation.is_pandas():  # narwhals would take several times as long
        return [column for _, column in frame.to_native().items()]
    columns = [column.to_native() for column in frame.iter_columns()]
    # pyarrow holds pandas' periods and intervals as numbers that only pandas can interpret.
    return [_in_pandas(c) if "<pandas." in str(getattr(c, "type", "")) else c for c in columns]


def _in_pandas(column: Any) -> Any:
    if sys.modules["pyarrow"].types.is_dictionary(column.type):
        whole = column.combine_chunks()
        return whole.dictionary.take(whole.indices).to_pandas().astype("category")
    return column.to_pandas()


def seconds(times: NDArray[Any]) -> NDArray[np.float64]:
    """Since 1970 for dates, to the microsecond. A missing time becomes NaN."""
    ticks = times.astype(f"{times.dtype.kind}8[us]")
    return np.where(np.isnat(ticks), np.nan, ticks.astype(np.int64) / 1e6)


def core_reads(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biuf" and dtype.itemsize <= 8 and dtype.isnative


def is_time(dtype: Any) -> bool:
    return dtype in (nw.Date, nw.Datetime, nw.Duration)


def is_plain(dtype: Any) -> bool:
    """Whether NumPy has such numbers."""
    is_number = dtype.is_integer() or dtype.is_float() or dtype == nw.Boolean
    return bool(is_number and dtype not in (nw.Int128, nw.UInt128))


def zone_named(zone: datetime.tzinfo | str | None) -> str:
    if zone is None or isinstance(zone, str):
        return "" if not zone else UTC if zone in ("UTC", "Etc/UTC", "GMT", "+00:00") else ZONED
    return UTC if zone.utcoffset(None) == datetime.timedelta(0) else ZONED


def wall_clock(column: nw.Series[Any]) -> tuple[NDArray[Any], Any]:
    """The local times of a column that has a zone, and that zone as its library holds it."""
    if column.implementation.is_pandas():  # narwhals misses a zone whose name it cannot parse
        with suppress(ValueError):  # of several zones
            index = sys.modules["pandas"].DatetimeIndex(column.to_native())
            return index.tz_localize(None).to_numpy(), index.tz
    elif zone := getattr(column.dtype, "time_zone", None):
        return unpacked(column.dt.replace_time_zone(None).to_native())[0], zone
    raise mixed_times(column.name)


def mixed_times(name: str) -> ValueError:
    return ValueError(
        f"The times in the column {name!r} need one type, with one time zone or none. Convert them "
        "first, as with pandas.to_datetime(column, utc=True)."
    )


def codes_and_levels(column: Any) -> tuple[NDArray[Any], Any] | None:
    """Of pandas' categorical column, whose levels change their type if they are taken with NaN."""
    if not hasattr(getattr(column, "dtype", None), "ordered"):
        return None
    return np.asarray(column.array.codes), column.dtype.categories.to_series()


def unpacked(column: Any) -> tuple[NDArray[Any], str, bool]:
    """A library's column as an array, the zone of its times, and whether it is categorical.

    Times are in UTC. Integers stay exact, as objects if need be.
    """
    dtype: Any = getattr(column, "dtype", None)
    if hasattr(dtype, "pyarrow_dtype"):
        column = sys.modules["pyarrow"].array(column)
    if _is_arrow(column, "Array") or _is_arrow(column, "ChunkedArray"):
        return _unpacked_arrow(column)
    if isinstance(dtype, np.dtype) or hasattr(dtype, "storage"):  # the second is pandas' text
        return np.asarray(column), "", False
    if (zone := getattr(dtype, "tz", None)) is not None:
        return np.asarray(column.array.tz_convert(None)), zone_named(zone), False
    series = nw.from_native(column, series_only=True, pass_through=True)
    if not isinstance(series, nw.Series):
        return np.asarray(column), "", False
    dtype = series.dtype
    if isinstance(dtype, nw.Datetime) and dtype.time_zone:
        return np.asarray(series.to_numpy()), zone_named(dtype.time_zone), False
    if dtype in (nw.Int128, nw.UInt128):
        return np.array(series.to_list()), "", False
    values = np.asarray(series.to_numpy())
    if dtype.is_integer() and _has_lost_digits(values):
        values = np.array(series.to_list(), object)
    return values, "", dtype in (nw.Categorical, nw.Enum)


def _has_lost_digits(integers: NDArray[Any]) -> bool:
    """Libraries give integers as floats if any is missing."""
    return integers.dtype.kind == "f" and bool(np.any(np.abs(integers) >= LARGEST_EXACT))


def _unpacked_arrow(column: Any) -> tuple[NDArray[Any], str, bool]:
    pa = sys.modules["pyarrow"]
    if is_categorical := pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if str(column.type) == "string_view":
        column = column.cast(pa.large_string())
    if zone := getattr(column.type, "tz", None):
        # The ticks are in UTC already, and pyarrow may lack a database of zones on Windows.
        column = column.cast(pa.timestamp(column.type.unit))
    values = np.asarray(column)
    if pa.types.is_integer(column.type) and _has_lost_digits(values):
        values = np.array(column.to_pylist(), object)
    return values, zone_named(zone), is_categorical


def read_targets(y: Any) -> tuple[Any, tuple[str, ...] | None, bool]:
    """y, as an array if it is one column; a table's column names; whether a value is missing."""
    if isinstance(y, np.ndarray):
        return y, None, False
    if (frame := as_frame(y)) is None:
        column = nw.from_native(y, series_only=True, pass_through=True)
        if not isinstance(column, nw.Series):
            return y, None, hasattr(y, "isna") and bool(np.any(y.isna()))
        return unpacked(column.to_native())[0], None, column.null_count() > 0
    columns = [frame.get_column(name) for name in frame.columns]
    is_odd = (is_time(c.dtype) or c.dtype in (nw.Int128, nw.UInt128) for c in columns)
    if len(columns) == 1 or any(is_odd):
        y = np.column_stack([unpacked(column.to_native())[0] for column in columns])
    return y, tuple(map(str, frame.columns)), any(column.null_count() for column in columns)
