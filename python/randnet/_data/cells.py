"""Tables of any types, for the table layer. cpp/data/cells.hpp says how cells become numbers."""

import datetime
import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, IntFlag
from numbers import Real
from typing import Any
from uuid import UUID

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.validation import check_array

from randnet._data import frames
from randnet._runtime import core


class Kinds(IntFlag):
    """What a column's cells have been; the core's CellKind. Saved models hold these numbers."""

    NUMBERS = 1
    TEXTS = 2
    DATES = 4
    DURATIONS = 8
    STRINGS = 16
    CATEGORIES = 32


_MEANINGS = Kinds.NUMBERS | Kinds.TEXTS | Kinds.DATES | Kinds.DURATIONS


class UnusableColumnError(ValueError, TypeError):
    """scikit-learn expects the second of these for cells that are objects."""


@dataclass(frozen=True, eq=False)
class Cells:
    """The core reads the columns where they lie. Indexing gives rows of finite numbers."""

    cell_columns: Sequence[NDArray[Any]]
    kinds: Sequence[int] = ()
    names: Sequence[Any] = ()  # or else the positions
    strings: Sequence[Any] = ()  # the columns that had any, as they were given

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.cell_columns[0]), len(self.cell_columns)

    @property
    def dtype(self) -> np.dtype[Any]:
        is_single = all(column.dtype == np.float32 for column in self.cell_columns)
        return np.dtype(np.float32 if is_single else np.float64)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> NDArray[np.float64]:
        return core.Rows(Cells([column[rows] for column in self.cell_columns])).read()

    def texts(self, rows: NDArray[np.intp]) -> set[str]:
        """How these rows spell their cells, in the columns of strings."""
        found: set[str] = set()
        for column in self.strings:
            found.update(map(_spelling, set(_values(column[rows]).tolist())))
        return found


def cells_of_texts(texts: Sequence[str]) -> NDArray[np.float64]:
    """NaN for a text that stands for a missing cell."""
    return core.cells_of_objects(list(texts), _cell_of)[0]


def read_cells(X: Any) -> Cells:
    if sparse.issparse(X):
        raise TypeError(
            "The table layer does not take sparse matrices. Give it the table from before any "
            "one-hot encoding, or X.toarray()."
        )
    columns = _columns_of(X)
    values, kinds = zip(*(_read_column(*named) for named in columns), strict=True)
    strings = [
        given for (_, given), kind in zip(columns, kinds, strict=True) if kind & Kinds.STRINGS
    ]
    return Cells(values, kinds, [name for name, _ in columns], strings)


def check_kinds(names: Sequence[Any], fitted: Sequence[int], given: Sequence[int]) -> None:
    """Refuse a column whose cells have changed their meaning, and would all count as unknown."""
    for name, before, now in zip(names, fitted, given, strict=True):
        are_new_levels = before & now & Kinds.STRINGS and (before | now) & Kinds.TEXTS
        if before & _MEANINGS and now & ~before & _MEANINGS and not are_new_levels:
            old, new = (
                " and ".join(str(kind.name).lower() for kind in Kinds(side) & _MEANINGS)
                for side in (before, now)
            )
            raise ValueError(f"Column {name!r} of X holds {new}, but held {old} in fit.")


def _columns_of(X: Any) -> list[tuple[Any, Any]]:
    """Each with its name or position."""
    frame = frames.as_frame(X)
    if frame is not None and all(frame.shape):
        return [(column.name, column) for column in frame.iter_columns()]
    if isinstance(X, np.ndarray) and X.ndim == 1 and X.dtype.names and len(X):
        return [(name, X[name]) for name in X.dtype.names]
    if isinstance(X, list | tuple):
        X = np.array(X, dtype=object)  # or else numbers beside a text would be spelled out
    elif not isinstance(X, np.ma.MaskedArray):
        X = np.asarray(X)
    check_array(np.broadcast_to(0.0, X.shape), input_name="X", ensure_all_finite=False)
    return list(enumerate(X.T))


def _values(column: Any) -> NDArray[Any]:
    if isinstance(column, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(column), np.array(None), column.data.astype(object))
    if not isinstance(column, nw.Series):
        return np.asarray(column)
    if column.dtype in (nw.List, nw.Array, nw.Struct, nw.Binary):
        raise UnusableColumnError(f"values of type {column.dtype}")
    is_wide = column.dtype in (nw.Int128, nw.UInt128)
    return frames.column_values(column.cast(nw.Float64) if is_wide else column)


def _read_column(name: Any, column: Any) -> tuple[NDArray[Any], int]:
    try:
        values, kinds = _as_cells(_values(column))
    except (UnusableColumnError, UnicodeError, OverflowError) as error:
        held = error if isinstance(error, UnusableColumnError) else f"a faulty value ({error})"
        raise UnusableColumnError(
            f"Column {name!r} of X holds {held}, and cannot be used: each cell of this argument "
            "must be a string, a number, a time or missing. Drop the column, or convert it."
        ) from None
    is_categorical = isinstance(column, nw.Series) and column.dtype in (nw.Categorical, nw.Enum)
    return values, int(kinds | Kinds.CATEGORIES if is_categorical else kinds)


def _as_cells(values: NDArray[Any]) -> tuple[NDArray[Any], int]:
    code = values.dtype.kind
    if code == "c":
        raise UnusableColumnError("complex numbers (Complex data not supported)")
    if code not in "biufmM" or values.ndim > 1:
        return core.cells_of_objects(values.tolist(), _cell_of)
    kinds = {"M": Kinds.DATES, "m": Kinds.DURATIONS}.get(code, Kinds.NUMBERS)
    if code in "mM":
        values = frames.seconds(values)
    elif not frames.core_reads(values.dtype):
        values = values.astype(np.float64)
    # Readers give a column with no values any type they like.
    return values, 0 if np.isnan(values[0]) and np.isnan(values).all() else kinds


def _spelling(value: Any) -> str:
    if isinstance(value, Enum):
        return _spelling(value.value)
    return str.__str__(value) if isinstance(value, str) else str(value)


def _cell_of(value: Any) -> tuple[float, int]:
    """For the objects that the core does not read itself."""
    kind = type(value).__name__
    if kind in ("NAType", "NaTType"):  # of pandas
        return math.nan, 0
    if kind == "Period":
        value = value.to_timestamp()
    if isinstance(value, datetime.datetime) and value.tzinfo is not None:
        value = value.astimezone(datetime.UTC).replace(tzinfo=None)
    if isinstance(value, datetime.time):
        day = datetime.date.min
        value = datetime.datetime.combine(day, value, None) - datetime.datetime.min

    if isinstance(value, datetime.date | np.datetime64):
        values, kinds = _as_cells(np.array([value], "M8[us]"))
    elif isinstance(value, datetime.timedelta | np.timedelta64):
        values, kinds = _as_cells(np.array([value], "m8[us]"))
    elif isinstance(value, Real | Decimal | np.bool_):
        number = float(value)
        return number, 0 if math.isnan(number) else Kinds.NUMBERS
    elif isinstance(value, Enum | UUID) or kind == "Interval":
        values, kinds = core.cells_of_objects([_spelling(value)], _cell_of)
    else:
        raise UnusableColumnError(f"values of type {kind}")
    return values[0], kinds
