"""The parts of a table map as operations, for the exporters. docs/file-format.md explains them."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from randnet._data.cells import Cells, sources_of
from randnet._data.columns import Kinds
from randnet._data.inputs import FloatArray
from randnet._data.readings import AS_WRITTEN, LEVELS, Reading
from randnet._graph.operations import LARGEST_KEY, Operation
from randnet._runtime import core

Parts = dict[str, Any]

_LINE = _CONTRAST = 0
_TABLES = 1, 1, core.TABLE_PARTS, core.TABLE_PARTS + 1  # by the kind of curve
_MISSING_TEXTS = ("", "NaN", "nan")


class TextInputs(NamedTuple):
    """In `columns`, an input is the position of a text among `texts`, or -1. NaN is missing."""

    columns: list[int]
    texts: list[str]  # sorted
    readings: Sequence[Reading]  # of all columns
    parsed: list[int]  # the other columns that came as texts, and go in as their numbers

    def cells(self, column: int) -> FloatArray:
        """What each of `texts` is in that column."""
        return self.readings[column].quiet_cells(self.texts)

    def all_cells(self, column: int) -> FloatArray:
        """Those, and below them the coordinates of the texts if the column has any."""
        cells, words = self.cells(column), self.readings[column].words
        more = words.coordinates(core.Context(1), self.texts, cells).T if words else ()
        return np.vstack([cells, *more])

    def coded(self, table: Cells, rows: slice) -> FloatArray:
        own = table.cell_columns[: len(self.readings)]
        X = np.column_stack([column[rows] for column in own]).astype(np.float64)
        for k in self.columns:
            codes = {cell: code for code, cell in enumerate(self.cells(k).tolist())}
            X[:, k] = [cell if np.isnan(cell) else codes.get(cell, -1) for cell in X[:, k].tolist()]
        return np.where(np.isfinite(X) & (X >= core.FIRST_TEXT_CELL), np.nan, X)


class _Curve(NamedTuple):
    column: int
    is_line: bool
    period: float
    knots: FloatArray
    values: FloatArray  # a row for each knot, one for any other level, and one for a missing cell


def _curves(parts: Parts) -> Iterator[_Curve]:
    knots, values = parts["knots"], parts["values"]
    for column, kind, period, *sizes in parts["curves"]:
        count, width = map(int, sizes)
        size = (count + 2) * width
        yield _Curve(
            int(column), kind == _LINE, period, knots[:count], values[:size].reshape(-1, width)
        )
        # An out-of-fold lookup's further tables serve only training.
        knots, values = knots[count:], values[size * _TABLES[int(kind)] :]


def knots_by_column(parts: Parts) -> dict[int, FloatArray | None]:
    """Of each column that the layer uses: the levels that it tells apart, or None for a measure."""
    found: dict[int, Any] = {}
    for curve in _curves(parts):
        known = found.get(curve.column, ())
        is_measure = curve.is_line or known is None
        if is_measure or curve.values.any():  # a table with no use for any column has one of zeros
            found[curve.column] = None if is_measure else np.union1d(known, curve.knots)
    return found


def text_inputs(
    parts: Parts, kinds: Sequence[int], readings: Sequence[Reading], texts: list[str]
) -> TextInputs:
    measured = {curve.column for curve in _curves(parts) if curve.is_line}
    columns, parsed = list[int](), list[int]()
    for k, (kind, reading) in enumerate(zip(kinds, readings, strict=True)):
        is_text = reading.meaning in (LEVELS, AS_WRITTEN) and k not in measured
        if kind & Kinds.STRINGS:
            (columns if is_text or reading.is_coded else parsed).append(k)
    return TextInputs(columns, sorted({*texts, *_MISSING_TEXTS}), readings, parsed)


def _by_code(curve: _Curve, cells: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The curve as a lookup of the positions of texts, whose cells are given."""
    knots, values = curve.knots, curve.values
    if curve.is_line:
        codes = np.flatnonzero(~np.isnan(cells))
        found = np.column_stack([np.interp(cells[codes], knots, own) for own in values[:-2].T])
        return codes.astype(np.float64), np.vstack([found, values[-1], values[-1]])
    codes = np.flatnonzero(np.isin(cells, knots) | np.isnan(cells))
    rows = np.where(np.isnan(cells[codes]), -1, np.searchsorted(knots, cells[codes]))
    return codes.astype(np.float64), values[[*rows, -2, -1]]


def _on_numbers(curve: _Curve, cell: Operation) -> Operation:
    if not curve.is_line:
        return cell.looked_up(curve.knots, curve.values)
    cell = cell.wrapped(curve.period) if curve.period else cell
    return cell.interpolated(curve.knots, curve.values[:-2], curve.values[-1])


def describe(parts: Parts, inputs: Operation, text: TextInputs) -> Operation:
    cells_in, sources = cache(text.all_cells), sources_of(text.readings)

    def applied(curve: _Curve) -> Operation:
        if curve.column >= len(sources):
            return _on_numbers(
                curve, derived(*parts["derived"][curve.column - len(sources)].astype(int))
            )
        cell = inputs.selected([column := sources[curve.column]])
        if column not in text.columns:
            return _on_numbers(curve, cell)
        cells = cells_in(column)[sources[: curve.column].count(column)]
        return cell.looked_up(*_by_code(curve, cells))

    def number_in(column: int) -> Operation:
        if column not in text.columns:
            return inputs.selected([column])
        numbers = np.nan_to_num([*cells_in(column)[0], np.nan, np.nan], nan=LARGEST_KEY)
        codes = np.arange(float(len(text.texts)))
        return inputs.selected([column]).looked_up(
            codes, numbers.clip(-LARGEST_KEY, LARGEST_KEY)[:, None]
        )

    def derived(kind: int, *columns: int) -> Operation:
        if kind == _CONTRAST:
            first, second = map(number_in, columns)
            return first.joined(second).contrasted()
        levels = parts["paired_levels"]
        places = np.arange(len(levels) + 2.0)[:, None]
        first, second = (applied(_Curve(column, False, 0, levels, places)) for column in columns)
        return first.joined(second).projected(np.array([[len(places)], [1.0]]), np.zeros(1))

    encoded = list(map(applied, _curves(parts)))
    coordinates = encoded[0].joined(*encoded[1:])

    metric, centres = parts["metric"], parts["centres"]
    zeros = np.zeros(coordinates.width)
    if len(metric) == 1:
        units = coordinates.rescaled(zeros, metric[0]).near(centres * metric)
    else:
        units = coordinates.projected(metric, zeros).near(centres @ metric)
    others = [_rules(parts, coordinates)] if "rules" in parts else []
    others += [applied(_trend(*row)) for row in parts.get("trends", ())]
    return units.joined(*others) if others else units


def _trend(column: float, low: float, high: float, mean: float, deviation: float) -> _Curve:
    ends = np.array([[low], [high], [mean], [mean]])
    return _Curve(
        int(column), True, 0, ends[:2, 0], (ends - mean) * core.TREND_DEVIATION / deviation
    )


def _rules(parts: Parts, coordinates: Operation) -> Operation:
    tests = parts["tests"]
    parents = tests[:, 0].astype(np.intp)
    chains = [parts["rules"].astype(np.intp)]
    while np.any(parents[chains[-1]] >= 0):  # a short rule repeats its first test
        chains.append(np.where(parents[chains[-1]] >= 0, parents[chains[-1]], chains[-1]))
    _, entries, thresholds, sides = np.moveaxis(tests[np.array(chains)], -1, 0)
    holds = coordinates.tested(entries.astype(np.intp), thresholds, sides.astype(np.intp))
    return holds.rescaled(np.zeros(holds.width), np.repeat(parts["rule_height"], holds.width))
