"""A long table's other columns as numbers. They are read as the table layer reads them."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from randnet._data import cells
from randnet._data.columns import Kinds
from randnet._data.inputs import FloatArray
from randnet._data.readings import LEVELS, Reading
from randnet._data.timed.collection import Singles
from randnet._runtime import core, warn
from randnet._state.fields import fitted_state, stored
from randnet._state.kinds import FLAG, NUMBER, SIZE, TEXT, array, integer, nested

_MOST_LEVELS = 16
_MOST_DEVIATIONS = 30


def read_column(
    column: nw.Series[Any], reading: Reading | None = None
) -> tuple[FloatArray, Reading, int]:
    """Its cells, with NaN for a missing one; how it was read; and its kinds."""
    table = cells.table_of(column.to_frame().to_native())
    found = cells.read_cells(table, [reading] if reading else None)
    return np.asarray(found.cell_columns[0], np.float64), found.readings[0], found.kinds[0]


@fitted_state
class Covariate:
    """Levels become indicators, and a number is standardised, after a logarithm if `floor` > 0."""

    name: str = stored(TEXT)
    reading: Reading = stored(nested(Reading))
    kinds: int = stored(integer())
    is_constant: bool = stored(FLAG)  # within each series
    levels: FloatArray | None = stored(array(None), default=None)
    floor: float = stored(SIZE, default=0.0)
    mean: float = stored(NUMBER, default=0.0)
    inverse_deviation: float = stored(SIZE, default=0.0)

    @classmethod
    def fitted(cls, column: nw.Series[Any], order: Any, starts: NDArray[Any]) -> "Covariate":
        """`order` sorts its rows, after which the series begin at `starts`."""
        values, reading, kinds = read_column(column)
        common = str(column.name), reading, kinds, not varies(values[order], starts).any()
        if reading.meaning == LEVELS or kinds & Kinds.CATEGORIES:
            levels, counts = np.unique(values[np.isfinite(values)], return_counts=True)
            commonest = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
            if 4 * counts[commonest].sum() < counts.sum():
                warn(
                    f"The covariate {column.name!r} has {len(levels):,} levels, of which only the "
                    f"{_MOST_LEVELS} commonest are told apart. Group them, or drop the column."
                )
            return cls(*common, levels[commonest])
        numbers = np.sort(values[np.abs(values) < core.FIRST_TEXT_CELL])  # for any order of rows
        if len(numbers) == 0 or numbers[0] == numbers[-1]:
            return cls(*common)
        floor = max(float(numbers[0]) / 10, 0.0)
        numbers = np.log(numbers) if floor else numbers
        return cls(*common, None, floor, float(numbers.mean()), float(1 / numbers.std()))

    @property
    def width(self) -> int:
        return 1 if self.levels is None else len(self.levels)

    def encoded(self, column: nw.Series[Any]) -> Singles:
        values, _, kinds = read_column(column, self.reading)
        cells.check_kinds([self.name], [self.kinds], [kinds])
        if self.levels is not None:  # a missing level, as for no holiday, is one more
            return np.asarray(values[:, None] == self.levels, np.float32)
        values = np.where(np.abs(values) < core.FIRST_TEXT_CELL, values, np.nan)
        values = np.log(np.maximum(values, self.floor)) if self.floor else values
        found = (values - self.mean) * self.inverse_deviation
        return np.asarray(found.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)[:, None], np.float32)


def varies(values: NDArray[Any], starts: NDArray[Any]) -> NDArray[np.bool_]:
    """Within each series, leaving out what is missing."""
    return np.asarray(np.fmax.reduceat(values, starts) > np.fmin.reduceat(values, starts))
