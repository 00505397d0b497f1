"""The parts of a table map as operations, for the exporters. docs/file-format.md explains them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from randnet._data.cells import Cells, Kinds, cells_of_texts
from randnet._data.inputs import FloatArray
from randnet._graph.operations import Operation
from randnet._runtime import core

Parts = dict[str, Any]

_LINE, _OUT_OF_FOLD = 0, 2
_MISSING_TEXTS = ("", "NaN", "nan")


class TextInputs(NamedTuple):
    """In `columns`, an input is the position of a text among `texts`, or -1. NaN is missing."""

    columns: list[int]
    texts: list[str]  # sorted

    def coded(self, table: Cells, rows: slice) -> FloatArray:
        X = np.column_stack([column[rows] for column in table.cell_columns]).astype(np.float64)
        codes = {cell: code for code, cell in enumerate(cells_of_texts(self.texts).tolist())}
        for k in self.columns:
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
        tables = core.TABLE_PARTS if kind == _OUT_OF_FOLD else 1
        knots, values = knots[count:], values[size * tables :]


def _text_columns(parts: Parts, kinds: Sequence[int]) -> list[int]:
    measured = {curve.column for curve in _curves(parts) if curve.is_line}
    return [k for k, kind in enumerate(kinds) if kind & Kinds.STRINGS and k not in measured]


def levels_of(parts: Parts, kinds: Sequence[int]) -> FloatArray:
    """The cells that the columns of text tell apart."""
    columns = set(_text_columns(parts, kinds))
    return np.concatenate(
        [[], *(curve.knots for curve in _curves(parts) if curve.column in columns)]
    )


def text_inputs(parts: Parts, kinds: Sequence[int], texts: list[str]) -> TextInputs:
    return TextInputs(_text_columns(parts, kinds), sorted({*texts, *_MISSING_TEXTS}))


def describe(parts: Parts, inputs: Operation, text: TextInputs) -> Operation:
    spelled = cells_of_texts(text.texts)
    encoded = []
    for curve in _curves(parts):
        cell, knots, values = inputs.selected([curve.column]), curve.knots, curve.values
        if curve.is_line:
            cell = cell.wrapped(curve.period) if curve.period else cell
            encoded.append(cell.interpolated(knots, values[:-2], values[-1]))
            continue
        if curve.column in text.columns:
            codes = np.flatnonzero(np.isin(spelled, knots) | np.isnan(spelled))
            rows = np.where(np.isnan(spelled[codes]), -1, np.searchsorted(knots, spelled[codes]))
            knots, values = codes.astype(np.float64), values[[*rows, -2, -1]]
        encoded.append(cell.looked_up(knots, values))
    coordinates = encoded[0].joined(*encoded[1:])

    metric, centres = parts["metric"], parts["centres"]
    zeros = np.zeros(coordinates.width)
    if len(metric) == 1:
        units = coordinates.rescaled(zeros, metric[0]).near(centres * metric)
    else:
        units = coordinates.projected(metric, zeros).near(centres @ metric)
    return units.joined(_rules(parts, coordinates)) if "rules" in parts else units


def _rules(parts: Parts, coordinates: Operation) -> Operation:
    tests = parts["tests"]
    parents = tests[:, 0].astype(np.intp)
    chains = [parts["rules"].astype(np.intp)]
    while np.any(parents[chains[-1]] >= 0):  # a short rule repeats its first test
        chains.append(np.where(parents[chains[-1]] >= 0, parents[chains[-1]], chains[-1]))
    _, entries, thresholds, sides = np.moveaxis(tests[np.array(chains)], -1, 0)
    holds = coordinates.tested(entries.astype(np.intp), thresholds, sides.astype(np.intp))
    return holds.rescaled(np.zeros(holds.width), np.repeat(parts["rule_height"], holds.width))
