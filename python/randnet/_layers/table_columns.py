"""What a table layer makes of each column, for `columns_` and for the warnings that name one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from randnet._data.cells import Cells
from randnet._data.columns import Kinds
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


def warn_beyond_trends(feature_map: core.FeatureMap, X: Cells) -> None:
    for column, low, high, *_ in feature_map.parts["trends"].tolist():
        cells = X.cell_columns[int(column)]
        # A date's trend may stop at its earliest, as any curve does.
        if np.any((cells > high) | (cells < low) & (not X.kinds[int(column)] & Kinds.DATES)):
            warn(
                f"Column {X.names[int(column)]!r} of X lies so far beyond its training range that "
                "its trend is cut off. Correct those cells, or fit on rows that are nearer to them."
            )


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
        self._trends = [int(row[0]) for row in feature_map.parts.get("trends", ())]
        self._names, self._readings = names, readings
        self._shares = np.full(len(names), np.nan) if shares is None else shares

    def report(self) -> ColumnReport:
        return ColumnReport({name: self._described(k) for k, name in enumerate(self._names)})

    def _described(self, column: int) -> str:
        reading, share = self._readings[column], self._shares[column]
        if reading.words is not None:
            return f"text ({len(reading.words.terms):,} terms)"
        if share > _NEARLY_ALL:
            use = "hardly used" if column in self._knots and share < 1 else "not used"
            return f"{use}: {'IDs' if reading.are_keys else 'texts that seldom repeat'}"
        if column not in self._knots:
            causes = {EMPTY: ": empty", AS_WRITTEN: ""}
            return f"not used{causes.get(reading.meaning, ': constant')}"
        if (levels := self._knots[column]) is not None:
            return f"levels ({len(levels):,})"
        trend = ", with a trend" * (column in self._trends)
        return "numbers or times" if reading.meaning == AS_WRITTEN else f"{reading}{trend}"

    def _unexportable(self) -> list[Any]:
        columns = zip(self._names, self._readings, self._shares, strict=True)
        return [name for name, reading, share in columns if reading.words and share > _FEW]

    def require_exportable(self) -> None:
        if names := self._unexportable():
            raise ValueError(
                f"Column {names[0]!r} of X is free text, which an export cannot read. Fit the "
                "model without that column, or serve it from Python."
            )

    def spelled_cells(self, rows: FloatArray) -> FloatArray:
        """Those whose texts an export must know."""
        known = [levels for levels in self._knots.values() if levels is not None]
        known += [rows[:, k] for k, reading in enumerate(self._readings) if reading.is_coded]
        return np.unique(np.concatenate([[], *([] if self._unexportable() else known)]))

    def blanked(self, rows: FloatArray) -> FloatArray:
        """Without the cells that the layer has no use for, such as IDs."""
        return np.where([k in self._knots for k in range(rows.shape[1])], rows, core.MISSING_CELL)

    def warn_of_unused(self) -> None:
        for name, reading, share in zip(self._names, self._readings, self._shares, strict=True):
            is_lost = reading.meaning == LEVELS and share > _NEARLY_ALL and not reading.words
            if is_lost and not reading.are_keys:
                cause = (
                    "their words tell nothing of the targets. Drop it"
                    if reading.is_text
                    else "are no numbers or dates in a known spelling. Parse it, or drop it"
                )
                warn(
                    f"Column {name!r} of X is of little or no use: its texts seldom repeat, and "
                    f"{cause}."
                )

    def _judged(self, X: Cells) -> list[tuple[int, NDArray[Any]]]:
        step = len(X) // _MOST_JUDGED + 1
        wordless = (k for k, reading in enumerate(self._readings) if not reading.words)
        return [(k, X.cell_columns[k][::step]) for k in wordless]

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
        for column, cells in self._judged(X):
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
