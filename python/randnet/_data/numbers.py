"""A table as the plain layer and the readouts see it: numbers, with times in seconds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from randnet._data import frames
from randnet._data.columns import Column, Kinds, Table, naming
from randnet._data.readings import plain_cells
from randnet._runtime import warn


def zones_of(table: Table, fitted: Sequence[int]) -> dict[int, str]:
    """Of the columns of times, by position. One with no value at all is taken to be as in fit."""
    return {
        position: column.zone
        for position, column in enumerate(table.columns)
        if column.kind in (Kinds.DATES, Kinds.DURATIONS)
        or (position in fitted and not column.kind and not any(column.distinct or ()))
    }


def with_ticks_of_0_3(table: Table, frame: frames.Frame, times: Sequence[int]) -> Table:
    """0.3 took some types of times for numbers in their own unit, and its models go on doing so."""
    columns = list(table.columns)
    for position in zones_of(table, ()).keys() - {*times}:
        series = frame[:, position]
        if not frames.is_time(series.dtype) and (ticks := series.to_numpy()).dtype.kind in "mM":
            numbers = np.where(np.isnat(ticks), np.nan, ticks.astype(np.int64))
            columns[position] = Column(numbers, Kinds.NUMBERS)
    return table._replace(columns=columns)


def _numbers(name: Any, column: Column) -> NDArray[Any] | None:
    """Texts will do if all are plain numbers, as Dask leaves decimals and booleans."""
    if column.distinct is None:
        return column.values
    with naming(name):
        cells, kinds = plain_cells(column.distinct)
    return None if kinds & ~(Kinds.NUMBERS | Kinds.STRINGS) else cells[column.values]


def numeric_array(table: Table, is_training: bool) -> NDArray[Any]:
    named = list(zip(table.names or (), table.columns, strict=True))
    arrays = [_numbers(*column) for column in named]
    if names := [name for (name, _), array in zip(named, arrays, strict=True) if array is None]:
        raise ValueError(
            f"X has columns of text, or of mixed kinds of cells: {names}. Use an ELM with "
            'layer="table", which takes text as it is. Or encode it first, as in '
            "make_pipeline(make_column_transformer((OneHotEncoder("
            f"handle_unknown='ignore'), {names}), remainder='passthrough'), model)."
        )
    coded = [
        name
        for name, column in named
        if (column.is_categorical and column.kind in (0, Kinds.NUMBERS))
        or any(isinstance(value, str) for value in column.distinct or ())
    ]
    if coded and is_training:
        warn(
            f"The text or categorical columns {coded} are read as numbers. If their levels have no "
            'order, use layer="table" or OneHotEncoder; otherwise cast them to numbers.'
        )
    return np.column_stack([array for array in arrays if array is not None])
