"""A table as the table layer sees it. cpp/data/cells.hpp says how cells are numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from randnet._data.columns import Column, Kinds, Table, naming, read_table
from randnet._data.inference import Tally, reading_for
from randnet._data.readings import AS_WRITTEN, EMPTY, LEVELS, Reading
from randnet._runtime import core

_MEANINGS = Kinds.NUMBERS | Kinds.TEXTS | Kinds.DATES | Kinds.DURATIONS

Texts = frozenset[tuple[str, float]]  # each with its cell


@dataclass(frozen=True, eq=False)
class Cells:
    """The core reads the columns where they lie. Indexing gives rows of finite numbers.

    The table's own columns come first, and then the coordinates of its free texts.
    """

    cell_columns: Sequence[NDArray[Any]]
    kinds: Sequence[int] = ()
    names: Sequence[Any] = ()  # or else the positions
    readings: Sequence[Reading] = ()
    # By position, with the cells of their distinct values.
    coded: Mapping[int, tuple[Column, NDArray[Any]]] = field(default_factory=dict)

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

    def texts(self, rows: NDArray[np.intp]) -> Texts:
        """How these rows spell their levels and codes."""
        found = set()
        for column, cells in self.coded.values():
            assert column.distinct is not None
            for place in np.flatnonzero(np.bincount(column.values[rows])).tolist():
                if (value := column.distinct[place]) is not None:
                    found.add((str(value), float(cells[place])))
        return frozenset(found)

    def with_words(self, context: core.Context, readings: Sequence[Reading]) -> "Cells":
        """The readings may differ from its own in their models of text alone."""
        columns = list(self.cell_columns[: len(readings)])
        for position, reading in enumerate(readings):
            if reading.words is not None:
                column, cells = self.coded[position]
                found = reading.words.coordinates(context, column.distinct or [], cells)
                columns += list(found[column.values].T)
        return replace(self, cell_columns=columns, readings=readings)


def sources_of(readings: Sequence[Reading]) -> list[int]:
    """For each column of Cells, the column of the table that it comes from."""
    widths = [reading.words.width if reading.words else 0 for reading in readings]
    return [*range(len(readings)), *np.repeat(np.arange(len(widths)), widths).tolist()]


def table_of(X: Any, keys: Sequence[Any] | None = None) -> Table:
    if sparse.issparse(X):
        raise TypeError(
            "The table layer does not take sparse matrices. Give it the table from before any "
            "one-hot encoding, or X.toarray()."
        )
    return read_table(X, keys)


def readings_for(names: Sequence[Any], tallies: Sequence[Tally]) -> list[Reading]:
    readings = []
    for name, tally in zip(names, tallies, strict=True):
        with naming(name):
            readings.append(reading_for(name, tally))
    return readings


def read_cells(
    table: Table, readings: Sequence[Reading] | None = None, names: Sequence[Any] | None = None
) -> Cells:
    """Without `readings`, it finds them. `names` serve in messages if the table has none."""
    names = table.names or (range(len(table.columns)) if names is None else list(names))
    if readings is None:
        readings = readings_for(names, list(map(Tally.of, table.columns)))
    values, kinds, coded = list[Any](), [], {}
    for name, given, reading in zip(names, table.columns, readings, strict=True):
        with naming(name):
            column, (cells, kind) = reading.read(name, given)
        values.append(cells if column.distinct is None else cells[column.values])
        kinds.append(int(kind | Kinds.CATEGORIES if column.is_categorical else kind))
        if column.distinct is not None and (reading.is_coded or reading.meaning == LEVELS):
            coded[len(values) - 1] = column, cells
    found = Cells(values, kinds, names, readings, coded)
    has_words = any(reading.words for reading in readings)
    return found.with_words(core.Context(1), readings) if has_words else found


def kinds_for_layer(kinds: Sequence[int], readings: Sequence[Reading]) -> list[int]:
    """What the core is told. Numbers that came as texts are to be like any others.

    The coordinates of free text have no kind.
    """
    found = list[int]()
    for kind, reading in zip(kinds, readings, strict=True):
        if reading.meaning == LEVELS:
            found.append(kind | Kinds.LEVELS)
        elif reading.meaning in (AS_WRITTEN, EMPTY):
            found.append(kind)
        else:
            has_unit = reading.meaning == "numbers" and reading.tag
            found.append(kind & ~Kinds.STRINGS & ~(Kinds.CATEGORIES if has_unit else Kinds(0)))
    return [*map(int, found), *[0] * (len(sources_of(readings)) - len(found))]


def check_kinds(names: Sequence[Any], fitted: Sequence[int], given: Sequence[int]) -> None:
    """Refuse a column whose cells have changed their meaning, and would all count as unknown."""
    for name, before, now in zip(names, fitted, given, strict=True):
        if not now & ~before:
            continue
        are_new_levels = before & now & Kinds.STRINGS and (before | now) & Kinds.TEXTS
        if before & _MEANINGS and now & ~before & _MEANINGS and not are_new_levels:
            old, new = (
                " and ".join(str(kind.name).lower() for kind in Kinds(side) & _MEANINGS)
                for side in (before, now)
            )
            raise ValueError(f"Column {name!r} of X holds {new}, but held {old} in fit.")
