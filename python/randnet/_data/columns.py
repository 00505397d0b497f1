"""The one reader of tables: any container, as columns of numbers, times and texts."""

import datetime
import math
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from enum import Enum, IntFlag
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeAlias
from uuid import UUID

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_array

from randnet._data import frames
from randnet._data.frames import LARGEST_EXACT
from randnet._runtime import warn

_LISTS = list, tuple


class Kinds(IntFlag):
    """What a column's cells have been; the core's CellKind. Saved models hold these numbers."""

    NUMBERS = 1
    TEXTS = 2
    DATES = 4
    DURATIONS = 8
    STRINGS = 16
    CATEGORIES = 32
    LEVELS = 64


class Time(NamedTuple):
    seconds: float
    kind: Kinds
    zone: str = ""  # as frames.zone_named gives it


Value: TypeAlias = str | int | float | Time | None


class Column(NamedTuple):
    """Either `values` are numbers of one `kind`, or they are positions among `distinct`."""

    values: NDArray[Any]
    kind: int = 0  # also where all are missing, since readers give such a column any type
    zone: str = ""
    distinct: list[Value] | None = None
    is_categorical: bool = False

    def coded(self) -> "Column":
        """The same numbers, as positions among the distinct ones."""
        distinct, places = np.unique(self.values, return_inverse=True)
        return self._replace(values=places, distinct=list(map(_value_of, distinct.tolist())))

    @property
    def has_large_integers(self) -> bool:
        values = self.values
        return values.dtype.kind in "iu" and max(-int(values.min()), values.max()) >= LARGEST_EXACT


class Table(NamedTuple):
    names: list[Any] | None  # None for an array
    columns: list[Column]


class UnusableColumnError(ValueError, TypeError):
    """scikit-learn expects the second of these for cells that are objects."""


_FAULTS = UnusableColumnError, UnicodeError, OverflowError


class naming:  # as a generator, it would cost a fifth of one row's prediction
    """Puts a column's name into the errors of its cells."""

    def __init__(self, name: Any) -> None:
        self._name = name

    def __enter__(self) -> None:
        return None

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if error is None or not isinstance(error, _FAULTS):
            return
        held = error if isinstance(error, UnusableColumnError) else f"a faulty value ({error})"
        raise UnusableColumnError(
            f"Column {self._name!r} of X holds {held}, and cannot be used: each cell of this "
            "argument must be a string, a number, a time or missing. Drop the column, or convert "
            "it."
        ) from None


def is_records(X: Any) -> bool:
    """Whether X is a dict, or a list of them. SciPy's DOK matrix is a dict too, but has a shape."""
    first = X[0] if isinstance(X, list | tuple) and X else X
    return isinstance(first, Mapping) and not hasattr(first, "shape")


def read_table(X: Any, keys: Sequence[Any] | None = None) -> Table:
    """Dicts give their columns in the order of `keys`, if there are any."""
    names, given = _split_records(X, keys) if is_records(X) else _split(X)
    columns = []
    for position, cells in enumerate(given):
        with naming(position if names is None else names[position]):
            columns.append(_column_of(cells))
    return Table(names, columns)


def _split(X: Any) -> tuple[list[Any] | None, Sequence[Any]]:
    frame = frames.as_frame(X)
    if frame is not None and all(frame.shape):
        return frame.columns, frames.native_columns(frame)
    if isinstance(X, np.ndarray) and X.ndim == 1 and X.dtype.names and len(X):
        return list(X.dtype.names), [X[name] for name in X.dtype.names]
    if isinstance(X, list | tuple):
        X = np.array(X, dtype=object)  # or else numbers beside a text would be spelled out
    elif not isinstance(X, np.ma.MaskedArray):
        X = np.asarray(X)
    if X.ndim == 1 and len(X):
        raise ValueError(
            f"Expected 2D array, got 1D array of {len(X)} cells. Reshape your data: pass [row] for "
            "one row, or [[cell] for cell in column] for one column."
        )
    check_array(np.broadcast_to(0.0, X.shape), input_name="X", ensure_all_finite=False)
    return None, list(X.T)


def _split_records(X: Any, keys: Sequence[Any] | None) -> tuple[list[Any], Sequence[Any]]:
    """One dict is a row, unless its values are columns."""
    if isinstance(X, Mapping) and X and all(np.ndim(cells) == 1 for cells in _containers(X)):
        if len(lengths := set(map(len, X.values()))) > 1 or 0 in lengths:
            raise ValueError(f"The columns of X have the lengths {sorted(lengths)}.")
        names = _matched_keys(list(X), keys)
        return names, [X[name] if name in X else [None] * min(lengths) for name in names]
    rows = [X] if isinstance(X, Mapping) else X
    if not all(isinstance(row, Mapping) for row in rows):
        raise ValueError("Some rows of X are dicts, and others are not.")
    names = _matched_keys(list({key: None for row in rows for key in row}), keys)
    return names, [[row.get(name) for row in rows] for name in names]


def _containers(X: Mapping[Any, Any]) -> Iterator[Any]:
    """Its values, with a list's own cells left out, since they may be ragged."""
    return ([] if isinstance(cells, _LISTS) else cells for cells in X.values())


def _matched_keys(given: list[Any], keys: Sequence[Any] | None) -> list[Any]:
    if not given:
        raise ValueError("X has no columns: its dicts are empty.")
    if keys is None or (keys := list(keys)) == given:
        return given
    by_label = {str(key): key for key in given}  # a model keeps its names as texts
    absent, unknown = sorted({*keys} - {*by_label}), sorted({*by_label} - {*keys})
    if unknown:
        lacking = f", and lacks {absent[:10]}" if absent else ""
        raise ValueError(
            f"X has the keys {unknown[:10]}, which were no columns in fit{lacking}. Rename or "
            "drop them."
        )
    if absent:
        warn(f"No row of X has the keys {absent[:10]}, so they are missing. Pass None to say so.")
    return [by_label.get(key, key) for key in keys]


def _column_of(cells: Any) -> Column:
    if isinstance(cells, _LISTS):
        return _of_objects(cells)
    if isinstance(cells, np.ma.MaskedArray):
        is_masked = np.ma.getmaskarray(cells)
        return _of_objects(np.where(is_masked, np.array(None), cells.data.astype(object)).tolist())
    if isinstance(cells, np.ndarray):
        return _of_array(cells)
    if (coded := frames.codes_and_levels(cells)) is not None:
        codes, levels = coded
        return _taken(_column_of(levels) if len(levels) else _of_objects([None]), codes)
    values, zone, is_categorical = frames.unpacked(cells)
    return _of_array(values, zone)._replace(is_categorical=is_categorical)


def _taken(levels: Column, codes: NDArray[Any]) -> Column:
    """A categorical column, in which a negative code is a missing cell."""
    if levels.distinct is None and levels.has_large_integers:
        levels = levels.coded()
    if levels.distinct is None:
        values = np.append(levels.values.astype(np.float64), np.nan)[codes]
        kind = levels.kind if codes.max() >= 0 else 0
        return Column(values, kind, levels.zone, is_categorical=True)
    places = np.append(levels.values, len(levels.distinct))[codes]
    is_used, distinct = np.bincount(places) > 0, [*levels.distinct, None]
    used = [distinct[place] for place in np.flatnonzero(is_used).tolist()]
    return Column((np.cumsum(is_used) - 1)[places], distinct=used, is_categorical=True)


def _of_array(values: NDArray[Any], zone: str = "") -> Column:
    code = values.dtype.kind
    if code == "c":
        raise UnusableColumnError("complex numbers (Complex data not supported)")
    if code not in "biufmM" or values.ndim > 1:
        return _of_objects(values.tolist())
    kind = {"M": Kinds.DATES, "m": Kinds.DURATIONS}.get(code, Kinds.NUMBERS)
    if code in "mM":
        values = frames.seconds(values)
    elif not frames.core_reads(values.dtype):
        values = values.astype(np.float64)
    return Column(values, 0 if math.isnan(values[0]) and np.isnan(values).all() else kind, zone)


def _of_objects(objects: Sequence[Any]) -> Column:
    if len(objects) == 1:  # one row, as a service gets it, skips the search for distinct values
        if type(only := objects[0]) is str:
            return Column(np.zeros(1, np.intp), 0, "", [only])
        if type(only) in (float, int, bool) and abs(only) < LARGEST_EXACT:
            return Column(np.array([float(only)]), Kinds.NUMBERS)
    if (types := set(map(type, objects))) <= {float, type(None)}:
        return _of_array(np.array(objects, np.float64))
    try:
        places = {cell: place for place, cell in enumerate(dict.fromkeys(objects))}
    except TypeError:
        for cell in objects:
            _value_of(cell)  # refuses it by its type
        raise
    codes = np.fromiter(map(places.__getitem__, objects), np.intp, len(objects))
    distinct: list[Any] = list(places if types == {str} else map(_value_of, places))
    meanings = set() if str in types else {_meaning(v) for v in distinct if v is not None}
    if len(meanings) != 1 or None in meanings:
        return Column(codes, distinct=distinct)
    numbers = [value.seconds if isinstance(value, Time) else value for value in distinct]
    return Column(np.array(numbers, np.float64)[codes], *meanings.pop())  # type: ignore[misc]


def _meaning(value: Value) -> tuple[Kinds, str] | None:
    """The kind and the zone of a value that a float can stand for."""
    if isinstance(value, Time):
        return value.kind, value.zone
    is_exact = isinstance(value, float) or (isinstance(value, int) and abs(value) < LARGEST_EXACT)
    return (Kinds.NUMBERS, "") if is_exact else None


def time_of(moment: datetime.datetime) -> Time:
    offset = moment.utcoffset()
    epoch = datetime.datetime(1970, 1, 1, tzinfo=None if offset is None else datetime.UTC)
    microseconds = (moment - epoch) // datetime.timedelta(microseconds=1)
    zone = "" if offset is None else frames.zone_named(moment.tzinfo)
    return Time(microseconds / 1e6, Kinds.DATES, zone)


def _value_of(cell: Any) -> Value:
    kind = type(cell).__name__
    if cell is None or kind in ("NAType", "NaTType"):  # of pandas
        return None
    if isinstance(cell, Enum):
        return _value_of(cell.value) if isinstance(cell.value, str) else str(cell.value)
    if isinstance(cell, str):
        return str.__str__(cell)
    if isinstance(cell, np.datetime64 | np.timedelta64):  # the second counts as an integer
        column = _of_array(np.array([cell]))
        return Time(float(column.values[0]), Kinds(column.kind)) if column.kind else None
    if isinstance(cell, int | float | Real | Decimal | np.bool_):
        number = float(cell)
        return None if math.isnan(number) else int(cell) if isinstance(cell, Integral) else number
    if kind == "Period":
        cell = cell.to_timestamp()
    if isinstance(cell, datetime.datetime):
        return time_of(cell.to_pydatetime(warn=False) if hasattr(cell, "asm8") else cell)  # type: ignore[attr-defined]
    if isinstance(cell, datetime.date):
        return time_of(datetime.datetime.combine(cell, datetime.time()))
    if isinstance(cell, datetime.time):
        cell = datetime.datetime.combine(datetime.date.min, cell, None) - datetime.datetime.min
    if isinstance(cell, datetime.timedelta):
        return Time(cell // datetime.timedelta(microseconds=1) / 1e6, Kinds.DURATIONS)
    if isinstance(cell, UUID) or kind == "Interval":
        return str(cell)
    hint = ' (a series in each cell is for layer="series")' * (
        kind in ("list", "ndarray", "Series")
    )
    raise UnusableColumnError(f"values of type {kind}{hint}")
