"""Tables from any package that narwhals knows, as arrays of numbers. Times become seconds."""

from contextlib import suppress
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from randnet._runtime import warn

Frame = nw.DataFrame[Any]


def as_frame(table: Any) -> Frame | None:
    """None for anything that is no table, and for one whose columns share a name."""
    if isinstance(table, np.ndarray | list | tuple):
        return None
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


def seconds(times: NDArray[Any]) -> NDArray[np.float64]:
    """Since 1970 for dates, to the microsecond. A missing time becomes NaN."""
    ticks = times.astype(f"{times.dtype.kind}8[us]")
    return np.where(np.isnat(ticks), np.nan, ticks.astype(np.int64) / 1e6)


def core_reads(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biuf" and dtype.itemsize <= 8 and dtype.isnative


def is_time(dtype: Any) -> bool:
    return dtype in (nw.Date, nw.Datetime, nw.Duration)


def is_plain(dtype: Any) -> bool:
    return bool(dtype.is_integer() or dtype.is_float() or dtype == nw.Boolean)


def column_values(column: nw.Series[Any]) -> NDArray[Any]:
    """In its own dtype, so that large integers stay exact."""
    if isinstance(dtype := column.dtype, nw.Datetime) and dtype.time_zone:
        # The ticks are in UTC already. Asking for that zone needs a database, which pyarrow may
        # lack on Windows.
        ticks = column.cast(nw.Int64).fill_null(np.iinfo(np.int64).min)  # NumPy's NaT
        return np.asarray(ticks.to_numpy(), np.int64).view(f"M8[{dtype.time_unit}]")
    values = np.asarray(column.to_numpy())
    if column.dtype == nw.Categorical and column.null_count():  # pyarrow gives a level for a null
        values = values.astype(object if values.dtype.kind in "biu" else values.dtype)
        values[column.is_null().to_numpy()] = None
    return values


def _numbers(column: nw.Series[Any]) -> NDArray[Any] | None:
    values = column_values(column)
    if is_time(column.dtype):
        return seconds(values if values.dtype.kind in "mM" else values.astype("M8"))
    if values.dtype.kind in "biuf":
        return values
    present, numbers = ~column.is_null().to_numpy(), np.full(len(values), np.nan)
    if any(isinstance(value, str | bytes) for value in values[present]):
        return None
    with suppress(TypeError, ValueError):  # neither lists nor dates among objects are numbers
        numbers[present] = values[present]
        return numbers
    return None


def numeric_array(frame: Frame, is_training: bool) -> NDArray[Any]:
    columns = {name: _numbers(frame.get_column(name)) for name in frame.columns}
    if names := [name for name, values in columns.items() if values is None]:
        raise ValueError(
            f"X has columns of text, or of other objects than numbers and times: {names}. Use "
            'layer="table", which takes text as it is. Or encode it first, as in '
            "make_pipeline(make_column_transformer((OneHotEncoder("
            f"handle_unknown='ignore'), {names}), remainder='passthrough'), model)."
        )
    coded = [name for name, dtype in frame.schema.items() if dtype in (nw.Categorical, nw.Enum)]
    if coded and is_training:
        warn(
            f"The categorical columns {coded} are read as numbers. If their levels have no order, "
            'use layer="table" or OneHotEncoder; otherwise cast them to numbers.'
        )
    return np.column_stack([values for values in columns.values() if values is not None])


def read_targets(y: Any) -> tuple[Any, tuple[str, ...] | None, bool]:
    """y, as an array if it is one column; a table's column names; whether a value is missing."""
    if isinstance(y, np.ndarray):
        return y, None, False
    if (frame := as_frame(y)) is None:
        column = nw.from_native(y, series_only=True, pass_through=True)
        if not isinstance(column, nw.Series):
            return y, None, hasattr(y, "isna") and bool(np.any(y.isna()))
        return column_values(column), None, column.null_count() > 0
    columns = [frame.get_column(name) for name in frame.columns]
    if len(columns) == 1 or any(is_time(column.dtype) for column in columns):
        y = np.column_stack([column_values(column) for column in columns])
    return y, tuple(map(str, frame.columns)), any(column.null_count() for column in columns)
