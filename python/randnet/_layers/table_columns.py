"""What a table layer makes of each column, for `columns_` and for the warnings that name one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from randnet._data.cells import Cells, Texts
from randnet._data.inputs import FloatArray
from randnet._data.readings import AS_WRITTEN, EMPTY, LEVELS, Reading
from randnet._layers.table_operations import knots_by_column
from randnet._runtime import core, warn

FEWEST_TO_JUDGE = 10  # rows
_MOST_JUDGED = 4096
_NEARLY_ALL, _FEW, _COMMON = 0.8, 0.2, 0.05  # shares of the rows


class ColumnReport(dict[Any, str]):
    def __repr__(self) -> str:
        rows = [("Column", "Read as"), *((str(name), text) for name, text in self.items())]
        width = max(len(name) for name, _ in rows)
        return "\n".join(f"{name:{width}}  {text}" for name, text in rows)


def _unknown(cells: NDArray[Any], levels: FloatArray) -> NDArray[np.bool_]:
    """Of the cells that are not missing."""
    cells = cells[cells > core.MISSING_CELL]
    return np.asarray(levels.take(np.searchsorted(levels, cells), mode="clip") != cells)


def unknown_shares(feature_map: core.FeatureMap, rows: FloatArray) -> FloatArray:
    """An unused column's is 1, unless it is constant or empty. A measure's is 0."""
    knots, rows = knots_by_column(feature_map.parts), rows[: 4 * _MOST_JUDGED]
    shares = np.zeros(rows.shape[1])
    for column, cells in enumerate(rows.T):
        if column not in knots:
            shares[column] = np.ptp(cells) > 0
        elif (levels := knots[column]) is not None and (found := _unknown(cells, levels)).size:
            shares[column] = found.mean()
    return shares


class UsedColumns:
    """`shares` are the `unknown_shares` of training, which layers from before format 4 lack."""

    def __init__(
        self,
        feature_map: core.FeatureMap,
        names: list[Any],
        readings: Sequence[Reading],
        shares: FloatArray | None,
    ) -> None:
        self._knots = knots_by_column(feature_map.parts)
        self._names, self._readings = names, readings
        self._shares = np.full(len(names), np.nan) if shares is None else shares

    def report(self) -> ColumnReport:
        return ColumnReport({name: self._described(k) for k, name in enumerate(self._names)})

    def _described(self, column: int) -> str:
        reading, share = self._readings[column], self._shares[column]
        if share > _NEARLY_ALL:
            use = "hardly used" if column in self._knots and share < 1 else "not used"
            return f"{use}: {'IDs' if reading.are_keys else 'texts that seldom repeat'}"
        if column not in self._knots:
            causes = {EMPTY: ": empty", AS_WRITTEN: ""}
            return f"not used{causes.get(reading.meaning, ': constant')}"
        if (levels := self._knots[column]) is not None:
            return f"levels ({len(levels):,})"
        return "numbers or times" if reading.meaning == AS_WRITTEN else str(reading)

    def spellings_among(self, texts: Texts, rows: FloatArray) -> list[str]:
        """Those that an export must know."""
        known = [levels for levels in self._knots.values() if levels is not None]
        known += [rows[:, k] for k, reading in enumerate(self._readings) if reading.is_coded]
        cells = set(np.unique(np.concatenate([[], *known])).tolist())
        return sorted({text for text, cell in texts if cell in cells})

    def warn_of_unused(self) -> None:
        for name, reading, share in zip(self._names, self._readings, self._shares, strict=True):
            if reading.meaning == LEVELS and share > _NEARLY_ALL and not reading.are_keys:
                warn(
                    f"Column {name!r} of X is of little or no use: its texts seldom repeat, and "
                    "are no numbers or dates in a known spelling. Parse it, or turn its words into "
                    "columns as with TfidfVectorizer and TruncatedSVD; or drop it."
                )

    def _judged(self, X: Cells) -> list[tuple[int, NDArray[Any]]]:
        step = len(X) // _MOST_JUDGED + 1
        return [(k, cells[::step]) for k, cells in enumerate(X.cell_columns)]

    def warn_of_unknown_levels(self, X: Cells) -> None:
        for column, cells in self._judged(X):
            if (levels := self._knots.get(column)) is None or not self._shares[column] < _FEW:
                continue
            found = _unknown(cells, levels)
            if len(found) >= FEWEST_TO_JUDGE and found.mean() > _NEARLY_ALL:
                warn(
                    f"Nearly all levels in column {self._names[column]!r} of X are new, so it "
                    "tells nothing of these rows. Spell them as in fit, or fit on such rows."
                )

    def warn_of_unlearned(self, X: Cells) -> None:
        for column, cells in self._judged(X) if len(X.cell_columns) == len(self._names) else ():
            cells = cells[cells > core.MISSING_CELL]
            if len(cells) < FEWEST_TO_JUDGE:
                continue
            if column not in self._knots:
                is_lost = self._shares[column] == 0 and cells.min() < cells.max()
                fault = "was empty or constant in the rows that the layer was drawn from"
            elif (levels := self._knots[column]) is not None:
                counts = np.unique(cells[_unknown(cells, levels)], return_counts=True)[1]
                is_lost = counts.max(initial=0) >= max(FEWEST_TO_JUDGE, _COMMON * len(cells))
                fault = "has common levels that the layer was not drawn from"
            else:
                continue
            if is_lost:
                warn(
                    f"Column {self._names[column]!r} of X {fault}, so the model cannot learn from "
                    "them. Fit a TableLayer on rows of all kinds, and begin anew with it as layer=."
                )
